//! TLS in front of a fake, with a certificate from an authority that no system knows.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::{Fake, serve};

pub struct PrivateTls {
    /// `https://127.0.0.1:PORT`
    pub url: String,
    /// The authority's certificate, as PEM.
    pub authority: String,
    _stop: oneshot::Sender<()>,
}

impl PrivateTls {
    pub fn before(fake: &Fake) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, format!("Authority {}", rand::random::<u64>()));
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key);
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let behind = fake.url.trim_start_matches("http://").to_owned();
        let (address, stop) = serve(|listener| async move {
            while let Ok((client, _)) = listener.accept().await {
                let acceptor = acceptor.clone();
                let behind = behind.clone();
                tokio::spawn(async move {
                    let mut client = acceptor.accept(client).await?;
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(behind).await?).await
                });
            }
        });
        Self { url: format!("https://{address}"), authority: authority.pem(), _stop: stop }
    }
}

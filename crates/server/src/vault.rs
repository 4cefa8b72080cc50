//! Makes secrets, and keeps them: encrypted if they are needed again, hashed if they only have to be recognised.

use std::io::Write;
use std::path::Path;

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use base64::prelude::*;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use evalgate_store::{Setting, Store, Timestamp, Tx};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::{Config, Error, Result};

const KEY_CHECK: &str = "secretKeyCheck";
const SHORTEST_KEY: usize = 32;
const NONCE_BYTES: usize = 24;

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    /// Refuses a key other than the one that the stored secrets are under.
    pub async fn open(config: &Config, store: &Store) -> Result<Self> {
        // Servers that start at once take turns here, so only the first makes a key.
        let tx = store.begin().await?;
        let vault = Self::open_in(config, &tx).await?;
        tx.commit().await?;
        Ok(vault)
    }

    pub(crate) async fn open_in(config: &Config, tx: &Tx) -> Result<Self> {
        let check = tx.setting(KEY_CHECK).await?;
        let path = config.key_file();
        let wrong = || {
            let path = path.display();
            Error::invalid(format!("this data was encrypted under another key; restore EVALGATE_SECRET_KEY, or {path}"))
        };
        let key = match &config.secret_key {
            Some(key) => key.clone(),
            None if check.is_some() && !path.exists() => return Err(wrong()),
            None => key_file(&path).map_err(|cause| Error::internal(format!("{}: {cause}", path.display())))?,
        };
        let vault = Self::new(&key)?;
        match check {
            Some(check) => vault.unseal::<()>(KEY_CHECK, &check.value).map_err(|_| wrong())?,
            None => tx.insert(&vault.check()?).await?,
        }
        Ok(vault)
    }

    pub(crate) fn new(key: &str) -> Result<Self> {
        if key.trim().len() < SHORTEST_KEY {
            let message =
                format!("the secret key needs at least {SHORTEST_KEY} characters; try `openssl rand -hex 32`");
            return Err(Error::invalid(message));
        }
        Ok(Self(XChaCha20Poly1305::new_from_slice(&Sha256::digest(key.trim())).map_err(Error::internal)?))
    }

    /// What a store keeps to recognise its key.
    pub(crate) fn check(&self) -> Result<Setting> {
        Ok(Setting { id: KEY_CHECK.into(), created: Timestamp::now(), value: self.encrypt(KEY_CHECK, &())? })
    }

    /// The result opens only for the record with this id. A server that has missed a change of key seals nothing.
    pub async fn seal(&self, tx: &Tx, id: &str, secret: &(impl Serialize + Sync)) -> Result<String> {
        let check = tx.setting(KEY_CHECK).await?.filter(|check| self.unseal::<()>(KEY_CHECK, &check.value).is_ok());
        check.ok_or_else(|| Error::internal("the secret key has changed; start this server again with the new one"))?;
        self.encrypt(id, secret)
    }

    fn encrypt(&self, id: &str, secret: &impl Serialize) -> Result<String> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let payload = Payload { msg: &serde_json::to_vec(secret)?, aad: id.as_bytes() };
        let sealed = self.0.encrypt(&XNonce::from(nonce), payload).map_err(Error::internal)?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    pub fn unseal<T: DeserializeOwned>(&self, id: &str, sealed: &str) -> Result<T> {
        let open = || {
            let bytes = BASE64_STANDARD.decode(sealed).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let plain = self.0.decrypt(&XNonce::from(*nonce), Payload { msg, aad: id.as_bytes() }).ok()?;
            serde_json::from_slice(&plain).ok()
        };
        open().ok_or_else(|| Error::internal(format!("the secret of {id} cannot be decrypted")))
    }
}

/// Reads it, after making it if it is missing.
pub(crate) fn key_file(path: &Path) -> std::io::Result<String> {
    if !path.exists() {
        path.parent().map_or(Ok(()), evalgate_store::make_folder)?;
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(path)?;
        file.write_all(new_secret().as_bytes())?;
        file.sync_all()?;
    }
    std::fs::read_to_string(path)
}

pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// Enough for random secrets, which cannot be guessed.
pub fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Each hash takes a core and 19 MiB, so a flood of sign-ins has to queue.
static HASHING: Semaphore = Semaphore::const_new(2);

pub async fn hash_password(password: String) -> Result<String> {
    let _turn = HASHING.acquire().await;
    let hash = move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string());
    tokio::task::spawn_blocking(hash).await?.map_err(Error::internal)
}

/// Takes as long with no hash as with one, so that time does not tell who has an account.
pub async fn is_password(password: String, hash: Option<String>) -> Result<bool> {
    let Some(hash) = hash else { return hash_password(password).await.map(|_| false) };
    let _turn = HASHING.acquire().await;
    let verify = move || {
        PasswordHash::new(&hash).is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
    };
    Ok(tokio::task::spawn_blocking(verify).await?)
}

//! Keeps a server's users from making it call its own machine or network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// From IANA's registries of special-purpose addresses. Of IPv6, only 2000::/3 is considered at all.
const NOT_PUBLIC: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

/// Lets through public addresses, and whatever the operator lists.
#[derive(Debug, Clone, Default)]
pub struct Guard(Arc<Vec<Allowed>>);

#[derive(Debug)]
enum Allowed {
    Range(IpNet),
    Host(Host, Option<u16>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Passage {
    Open,
    /// A name, which passes only if all its addresses do.
    AfterLookup,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is a private address, which this server does not call; its operator can list it in EVALGATE_ALLOW_HOSTS")]
pub(crate) struct Refused(String);

impl Guard {
    /// `listed` has names, addresses and ranges, with commas between. A name or address may have a port.
    pub fn new(listed: &str) -> Result<Self, String> {
        let entries = listed.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let allowed = entries.map(|entry| {
            Allowed::parse(entry)
                .ok_or_else(|| format!("`{entry}` is not a host, host:port or range such as 10.0.0.0/8"))
        });
        Ok(Self(Arc::new(allowed.collect::<Result<_, _>>()?)))
    }

    pub(crate) fn passage(&self, url: &Url) -> Result<Passage, Refused> {
        // Parsed again, because under `smtp` the URL parser leaves an address as a name.
        let host = url.host_str().and_then(|host| Host::parse(host).ok());
        let host = host.ok_or_else(|| Refused(url.scheme().to_owned()))?;
        let is_listed = |allowed: &Allowed| matches!(allowed, Allowed::Host(listed, port) if *listed == host && port.is_none_or(|port| Some(port) == url.port_or_known_default()));
        let address: IpAddr = match host {
            _ if self.0.iter().any(is_listed) => return Ok(Passage::Open),
            Host::Domain(_) => return Ok(Passage::AfterLookup),
            Host::Ipv4(address) => address.into(),
            Host::Ipv6(address) => address.into(),
        };
        if self.permits(address) { Ok(Passage::Open) } else { Err(Refused(host.to_string())) }
    }

    /// A name passes only if all its addresses do.
    pub(crate) fn check_lookup(&self, name: &str, addresses: &[SocketAddr]) -> Result<(), Refused> {
        if addresses.iter().all(|address| self.permits(address.ip())) { Ok(()) } else { Err(Refused(name.to_owned())) }
    }

    fn permits(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        is_public(address)
            || self.0.iter().any(|allowed| matches!(allowed, Allowed::Range(range) if range.contains(&address)))
    }
}

impl Allowed {
    fn parse(entry: &str) -> Option<Self> {
        if let Ok(range) = entry.parse().or_else(|_| entry.trim_matches(['[', ']']).parse::<IpAddr>().map(IpNet::from))
        {
            return Some(Self::Range(range));
        }
        match entry.rsplit_once(':') {
            Some((host, port)) => Some(Self::Host(Host::parse(host).ok()?, Some(port.parse().ok()?))),
            None => Some(Self::Host(Host::parse(entry).ok().filter(|_| !entry.contains('*'))?, None)),
        }
    }
}

fn is_public(address: IpAddr) -> bool {
    if let IpAddr::V6(six) = address {
        // NAT64 carries an IPv4 address in its last 32 bits.
        if six.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] {
            return is_public(Ipv4Addr::from_bits(six.to_bits() as u32).into());
        }
        if six.segments()[0] >> 13 != 1 {
            return false;
        }
    }
    NOT_PUBLIC.iter().all(|range| range.parse::<IpNet>().is_ok_and(|range| !range.contains(&address)))
}

/// The addresses that are checked are the ones that are connected to, so a name cannot change in between.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            guard.check_lookup(name.as_str(), &addresses)?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decides from the address alone. Nothing is looked up or called.
    fn passage(listed: &str, host: &str) -> Option<Passage> {
        Guard::new(listed).unwrap().passage(&format!("http://{host}/").parse().unwrap()).ok()
    }

    #[test]
    fn refuses_private_addresses_in_any_spelling() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "255.255.255.255",
            "[::1]",
            "[::]",
            "[::ffff:10.0.0.1]",
            "[fe80::1]",
            "[fd00::1]",
            "[64:ff9b::a00:1]",
            "[2002:a00:1::]",
        ] {
            assert_eq!(passage("", host), None, "{host}");
        }
        for host in ["172.32.0.1", "[2600::1]", "[64:ff9b::ac20:1]"] {
            assert_eq!(passage("", host), Some(Passage::Open), "{host}");
        }
        assert_eq!(passage("", "localhost"), Some(Passage::AfterLookup));
    }

    #[test]
    fn lets_through_only_what_is_listed() {
        let listed = "Models.internal, 10.1.0.0/16, 127.0.0.1:8000, ::1";
        for host in ["models.internal:81", "10.1.2.3", "127.0.0.1:8000", "[::1]:9"] {
            assert_eq!(passage(listed, host), Some(Passage::Open), "{host}");
        }
        assert_eq!([passage(listed, "10.2.0.1"), passage(listed, "127.0.0.1:8001")], [None, None]);
        assert!(Guard::new("http://a").is_err() && Guard::new("*").is_err());
    }
}

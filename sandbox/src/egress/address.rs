//! Which addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::{Failure, FailureCode};

/// What the operator allows besides globally routable addresses.
#[derive(Debug, Clone, Default)]
pub struct Allowed {
    pub ranges: Vec<IpNet>,
    /// Each is one address and port, reachable only where a URL gives the address literally.
    pub sockets: Vec<SocketAddr>,
}

static NOT_GLOBAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    [
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "168.63.129.16/32", // Azure's host agent, which only looks public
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
        // All of IPv6 outside 2000::/3, then the protocol and documentation ranges within it.
        "::/3",
        "4000::/2",
        "8000::/1",
        "2001::/23",
        "2001:db8::/32",
        "3fff::/20",
    ]
    .map(|range| range.parse().expect("a valid range"))
    .into()
});

fn is_global(address: IpAddr) -> bool {
    let address = match address {
        IpAddr::V6(v6) => translated_ipv4(v6).map_or(address, IpAddr::V4),
        IpAddr::V4(_) => address,
    };
    !NOT_GLOBAL.iter().any(|range| range.contains(&address))
}

/// The IPv4 address that a NAT64 or 6to4 gateway would pass the packet on to.
fn translated_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

impl Allowed {
    fn permits(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        is_global(address) || self.ranges.iter().any(|range| range.contains(&address))
    }

    pub(super) fn check_literal(&self, socket: SocketAddr) -> Result<(), Failure> {
        if self.permits(socket.ip()) || self.sockets.contains(&socket) {
            return Ok(());
        }
        Err(refusal(&socket.ip().to_string(), socket.ip()))
    }
}

fn refusal(subject: &str, address: IpAddr) -> Failure {
    let range = IpNet::from(address.to_canonical());
    let message = format!(
        "{subject} is not a public address; to allow it, add {range} to TOOLSMITH_ALLOW_PRIVATE \
         and, if a server is running, restart it with that setting"
    );
    Failure::new(FailureCode::AddressNotAllowed, message)
}

/// Checks inside the resolver, so that the address checked is the address dialled.
pub(super) struct GuardedResolver(pub Arc<Allowed>);

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = Arc::clone(&self.0);
        Box::pin(async move {
            let host = name.as_str();
            let (permitted, refused): (Vec<_>, Vec<_>) = tokio::net::lookup_host((host, 0))
                .await?
                .partition(|socket| allowed.permits(socket.ip()));
            match refused.iter().map(SocketAddr::ip).min() {
                Some(address) if permitted.is_empty() => {
                    Err(refusal(&format!("{host} ({address})"), address).into())
                }
                _ => Ok(Box::new(permitted.into_iter()) as Addrs),
            }
        })
    }
}

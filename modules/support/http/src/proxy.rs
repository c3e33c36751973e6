//! Proxies. HTTPS goes through a tunnel; plain HTTP is handed to the proxy, since most refuse a
//! tunnel to port 80.

use pinch_sdk::prelude::*;
use ureq::config::Config;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};
use ureq::{Proxy, ProxyProtocol};

use crate::target::basic;

/// As in Salt, the options alone name a proxy, and the environment does not.
pub fn configured(sys: &Inspect) -> Result<Option<Proxy>> {
    let host: String = sys.option("proxy_host")?;
    if host.is_empty() {
        return Ok(None);
    }
    let port: u16 = sys.option("proxy_port")?;
    if port == 0 {
        bail!("proxy_host is set, but proxy_port is not");
    }
    let mut proxy =
        Proxy::builder(ProxyProtocol::Http).host(&host).port(port).resolve_target(false);
    let user: String = sys.option("proxy_username")?;
    if !user.is_empty() {
        proxy = proxy.username(&user).password(&sys.option::<String>("proxy_password")?);
    }
    for host in sys.option::<OneOrMany<String>>("no_proxy")?.iter() {
        proxy = proxy.no_proxy(host);
    }
    proxy.build().map(Some).context("proxy_host")
}

#[derive(Debug, Default)]
pub struct Forwarding(DefaultConnector);

impl Connector for Forwarding {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let forwards = |proxy: &&Proxy| !details.needs_tls() && !proxy.is_no_proxy(details.uri);
        let (Some(proxy), Some(server)) =
            (details.config.proxy().filter(forwards), details.uri.authority())
        else {
            return self.0.connect(details, None);
        };
        let direct = Config::builder().proxy(None).build();
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &direct, details.timeout)?,
            config: &direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let Some(inner) = self.0.connect(&to_proxy, None)? else { return Ok(None) };
        let header = proxy.username().map(|user| {
            format!("Proxy-Authorization: {}\r\n", basic(user, proxy.password().unwrap_or("")))
        });
        let pending = Some((format!(" http://{server}"), header.unwrap_or_default()));
        Ok(Some(Box::new(Forwarded { inner, pending })))
    }
}

/// A connection to the proxy, which puts the server's name into the request line.
#[derive(Debug)]
struct Forwarded {
    inner: Box<dyn Transport>,
    /// What follows the method, and a header for the proxy, until they are sent.
    pending: Option<(String, String)>,
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some((start, header)) = self.pending.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let output = self.inner.buffers().output();
        let head = String::from_utf8_lossy(&output[..amount]);
        let head = head.replacen(" ", &start, 1).replacen("\r\n", &format!("\r\n{header}"), 1);
        let room = output.get_mut(..head.len()).ok_or(ureq::Error::BadUri("too long".into()))?;
        room.copy_from_slice(head.as_bytes());
        self.inner.transmit_output(head.len(), timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }
}

//! The HTTP client, set up from the minion's options.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pinch_sdk::prelude::*;
use ureq::Agent;
use ureq::config::{Config, RedirectAuthHeaders};
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::proxy;

const MAX_REDIRECTS: u32 = 10;
/// Where Debian, Fedora, SUSE and Alpine keep the certificates that they trust.
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub fn agent(sys: &Inspect, verify_ssl: bool) -> Result<Agent> {
    let timeout = |name| Ok(Some(sys.option::<Duration>(name)?).filter(|time| !time.is_zero()));
    #[allow(deprecated, reason = "the post-quantum provider is larger, and harder to cross-build")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(provider))
        .root_certs(trusted(sys)?)
        .disable_verification(!verify_ssl);
    let config = Config::builder()
        .tls_config(tls.build())
        .proxy(proxy::configured(sys)?)
        .user_agent(concat!("Pinch/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .max_redirects(MAX_REDIRECTS)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        // One request for each connection, which `proxy::Forwarding` relies on.
        .max_idle_connections(0)
        .timeout_connect(timeout("http_connect_timeout")?)
        .timeout_global(timeout("http_request_timeout")?);
    Ok(Agent::with_parts(config.build(), proxy::Forwarding::default(), OnThisThread))
}

fn trusted(sys: &Inspect) -> Result<RootCerts> {
    let system = || SYSTEM_BUNDLES.iter().find(|path| Path::new(path).is_file()).map(PathBuf::from);
    let Some(bundle) = sys.option::<Option<PathBuf>>("ca_bundle")?.or_else(system) else {
        return Ok(RootCerts::new_with_certs(&[]));
    };
    let pem =
        std::fs::read(&bundle).with_context(|| format!("cannot read {}", bundle.display()))?;
    let certificates = parse_pem(&pem).map_while(Result::ok).filter_map(|item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    });
    Ok(certificates.into())
}

/// Leaves timeouts to the C library. To keep one itself, the default resolver would start a thread
/// that can outlive this module.
#[derive(Debug)]
struct OnThisThread;

impl Resolver for OnThisThread {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default().resolve(uri, config, NextTimeout::default())
    }
}

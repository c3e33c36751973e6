//! The arguments of the `pkgrepo` states, which the provider interprets.

use pinch_sdk::prelude::*;

/// These override what `name` says.
#[derive(ArgumentGroup)]
pub struct Entry {
    /// Where a new entry goes. A name that ends in `.sources` gives the deb822 form.
    file: Option<Value>,
    /// Drops everything else from `file`.
    clean_file: Option<Value>,
    enabled: Option<bool>,
    disabled: Option<bool>,
    uri: Option<Value>,
    dist: Option<Value>,
    /// With commas between.
    comps: Option<Value>,
    /// With commas between.
    architectures: Option<Value>,
    /// The keyring that must have signed it.
    signedby: Option<Value>,
    trusted: Option<Value>,
    comments: Option<Value>,
    /// Lists, for the deb822 form.
    types: Option<Value>,
    uris: Option<Value>,
    suites: Option<Value>,
    /// `user:password` for a private PPA.
    ppa_auth: Option<Value>,
    _consolidate: Unsupported,
}

impl Entry {
    pub fn into_keywords(self) -> Result<Map> {
        if self.enabled.is_some() && self.disabled.is_some() {
            bail!("Only one of enabled/disabled is allowed");
        }
        Ok(given(map! {
            "disabled" => self.disabled.unwrap_or(self.enabled == Some(false)),
            "file" => self.file,
            "clean_file" => self.clean_file,
            "uri" => self.uri,
            "dist" => self.dist,
            "comps" => self.comps,
            "architectures" => self.architectures,
            "signedby" => self.signedby,
            "trusted" => self.trusted,
            "comments" => self.comments,
            "types" => self.types,
            "uris" => self.uris,
            "suites" => self.suites,
            "ppa_auth" => self.ppa_auth,
        }))
    }
}

#[derive(ArgumentGroup)]
pub struct Key {
    /// Adds the key with apt-key, if that is installed. Otherwise it goes to the `signed-by` file.
    aptkey: Option<bool>,
    key_url: Option<String>,
    key_text: Option<String>,
    /// One id or a list, to get from `keyserver`.
    keyid: Option<Value>,
    keyserver: Option<String>,
    /// Whether `key_url` may be plain HTTP.
    #[arg(default = true)]
    allow_insecure_key: bool,
}

impl Key {
    pub fn into_keywords(self) -> Result<Map> {
        if !self.allow_insecure_key
            && self.key_url.as_ref().is_some_and(|url| url.trim().starts_with("http:"))
        {
            bail!("Cannot have 'key_url' using http with 'allow_insecure_key' set to False");
        }
        Ok(given(map! {
            "aptkey" => self.aptkey,
            "key_url" => self.key_url,
            "key_text" => self.key_text,
            "keyid" => self.keyid,
            "keyserver" => self.keyserver,
        }))
    }
}

#[derive(ArgumentGroup)]
pub struct OldKey {
    /// A key to remove with the repository.
    keyid: Option<Value>,
    /// Removes the key that Launchpad names for the PPA.
    #[arg(default = false)]
    keyid_ppa: bool,
    /// Whether apt-key has that key, or a file in `keydir`.
    #[arg(default = true)]
    aptkey: bool,
    keydir: Option<String>,
}

impl OldKey {
    /// `None` if no key is to go.
    pub fn into_keywords(self) -> Option<Map> {
        let Self { keyid, keyid_ppa, aptkey, keydir } = self;
        (keyid_ppa || keyid.is_some()).then(|| {
            map! { "keyid" => keyid, "keyid_ppa" => keyid_ppa, "aptkey" => aptkey, "keydir" => keydir }
        })
    }
}

#[derive(ArgumentGroup)]
pub struct OldPpa {
    /// On Ubuntu, `OWNER/NAME` of a PPA, in place of `name`.
    ppa: Option<String>,
    /// `user:password` for a private PPA.
    pub ppa_auth: Option<String>,
}

impl OldPpa {
    /// As in Salt, a tree may name one for every system, and the others go by `name`.
    pub fn name(&self, sys: &Inspect) -> Result<Option<String>> {
        Ok(if self.ppa.is_some() && pinch_packages::has_ppas(sys)? {
            self.ppa.clone()
        } else {
            None
        })
    }
}

/// Trees that serve several distributions pass these everywhere, and they mean nothing to apt.
#[derive(ArgumentGroup)]
pub struct ForRpm {
    _humanname: Option<Value>,
    _baseurl: Option<Value>,
    _mirrorlist: Option<Value>,
    _metalink: Option<Value>,
    _copr: Option<Value>,
    _gpgcheck: Option<Value>,
    _repo_gpgcheck: Option<Value>,
    _gpgkey: Option<Value>,
    _gpgautoimport: Option<Value>,
    _priority: Option<Value>,
    _metadata_expire: Option<Value>,
    _sslverify: Option<Value>,
}

fn given(mut keywords: Map) -> Map {
    keywords.retain(|_, value| !value.is_null());
    keywords
}

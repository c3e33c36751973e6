//! The variables that tell a template where it is.

use pinch_sdk::prelude::*;

use crate::Source;

pub fn of(sys: &Inspect, source: &Source) -> Result<Map> {
    let mut variables = map! { "saltenv" => &source.saltenv, "proxy" => Map::new() };
    if let Some(sls) = &source.sls {
        let local = match source.path.as_deref() {
            None => ":string:".into(),
            Some(path) if path.starts_with('/') => path.into(),
            Some(path) => {
                format!("{}/files/{}/{path}", sys.option::<String>("cachedir")?, source.saltenv)
            }
        };
        variables.extend(of_sls(sls, &local));
    }
    variables.extend(source.context.clone().unwrap_or_default());
    Ok(variables)
}

/// Salt works these out from the name of the SLS, and from how its local path ends.
fn of_sls(sls: &str, local: &str) -> Map {
    let stem = sls.replace('.', "/");
    let stem = stem.trim_end_matches('/');
    let mut variables = map! { "sls" => sls, "tplpath" => local };
    let file = match sls {
        "" => local.rsplit('/').next().map(String::from),
        _ => [format!("{stem}.sls"), format!("{stem}/init.sls")]
            .into_iter()
            .find(|file| local.ends_with(file)),
    };
    let named = file.as_deref().unwrap_or(sls);
    let folder = named.rsplit_once('/').map_or("", |(folder, _)| folder);
    variables
        .extend([("tplfile", named), ("tpldir", if folder.is_empty() { "." } else { folder })]);
    if file.is_some() {
        let forms = [
            ("tpldot", "."),
            ("slspath", "/"),
            ("slsdotpath", "."),
            ("slscolonpath", ":"),
            ("sls_path", "_"),
        ];
        variables.extend(forms.map(|(name, separator)| (name, folder.replace('/', separator))));
    }
    variables
}

//! Functions that offer single steps of `file.managed`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use pinch_sdk::prelude::*;

use super::as_result;
use crate::access::{self, Access, Mode, group_name, user_name};
use crate::content::{Content, is_binary, read_head, read_whole};
use crate::diff;
use crate::digest::Digest;
use crate::flags::Flags;
use crate::leeway::Leeway;
use crate::path::Name;
use crate::source::{Download, Source, Template};

/// Returns the first source of a list that exists, and its checksum.
#[function(example = "file.source_list '[salt://motd.pi4, salt://motd]' '' base")]
pub fn source_list(
    sys: &Inspect,
    /// Each item is a URL, or a mapping from one to its checksum.
    source: Value,
    source_hash: Value,
    saltenv: String,
) -> Result<Vec<Value>> {
    let Value::List(items) = source else { return Ok(vec![source, source_hash]) };
    for item in &items {
        let pair = item.as_map().and_then(|pair| pair.iter().next());
        let (url, own_hash) = pair.unwrap_or((item, &Value::Null));
        if Source::new(&url.to_string(), &saltenv).is_there(sys)? {
            return Ok(list![url, if own_hash.is_truthy() { own_hash } else { &source_hash }]);
        }
    }
    bail!("none of the specified sources were found")
}

/// Renders a text as a template. `context` overrides `defaults`.
#[function(example = "file.apply_template_on_contents '{{ a }}' jinja '{a: 1}' '{}' base")]
pub fn apply_template_on_contents(
    sys: &Inspect,
    contents: String,
    /// `jinja` or `py`.
    template: Value,
    context: Value,
    defaults: Value,
    saltenv: String,
) -> Result<String> {
    match Template::new(Some(&template), Some(&defaults), Some(&context))? {
        Some(template) => template.render(sys, contents, None, &saltenv),
        None => bail!("Specified template format {template} is not supported"),
    }
}

/// Picks a checksum from a list such as `SHA256SUMS`, and returns its `hash_type` and `hsum`.
///
/// It is the one for `source_hash_name`, else for `file_name`, else for `source`, else the first.
#[function(example = "file.extract_hash /tmp/SHA256SUMS sha256 app.tar")]
pub fn extract_hash(
    hash_fn: PathBuf,
    /// If it is none that is known, any kind will do.
    #[arg(default = "sha256")]
    hash_type: Value,
    #[arg(default = "")] file_name: String,
    #[arg(default = "")] source: String,
    source_hash_name: Option<String>,
) -> Result<Option<Map>> {
    let list = Digest::lines_of_kind(&String::from_utf8_lossy(&read_whole(&hash_fn)?), &hash_type);
    let found = Digest::from_list(&list, source_hash_name.as_deref(), &file_name, &source);
    Ok(found.as_ref().map(Digest::to_map))
}

/// Returns the unified diff of two files, each a path or a URL.
///
/// With `ignore_ordering` or its like, returns whether the difference counts, and the diff.
#[function(example = "file.get_diff /etc/motd salt://motd")]
pub fn get_diff(
    sys: &Inspect,
    file1: String,
    file2: String,
    #[arg(default = "base")] saltenv: String,
    #[arg(default = true)] show_filenames: bool,
    #[arg(default = true)] show_changes: bool,
    /// Hides the diff if the option `obfuscate_templates` is on.
    #[arg(default = false)]
    template: bool,
    source_hash_file1: Option<String>,
    source_hash_file2: Option<String>,
    #[arg(group)] leeway: Leeway,
) -> Result<Value> {
    let fetch = |url: &str, hash: Option<String>| {
        let (source, how) = (Source::new(url, &saltenv), Download::default());
        let expected = hash.map(|hash| source.expected_digest(sys, &hash, None, "", how));
        let fetched = source.fetch(sys, expected.transpose()?.as_ref(), how)?;
        fetched.ok_or_else(|| source.not_found())
    };
    let (old, new) = (fetch(&file1, source_hash_file1)?, fetch(&file2, source_hash_file2)?);
    let content = Content::File(new.clone());
    if content.is_in(&old)? {
        return Ok(leeway.answer(false, "".into()));
    } else if template && sys.option("obfuscate_templates")? {
        return Ok(diff::OBFUSCATED.into());
    } else if !show_changes {
        return Ok(diff::HIDDEN.into());
    }
    let limit = diff::SIZE_LIMIT + 1;
    let (before, after) = (read_head(&old, limit)?, read_head(&new, limit)?);
    let mut text = diff::of_files(&before, &after);
    if is_binary(&before) || is_binary(&after) {
        return Ok(text.into());
    } else if let Some(hunks) = text.strip_prefix("--- \n+++ \n").filter(|_| show_filenames) {
        text = format!("--- {}\n+++ {}\n{hunks}", old.display(), new.display());
    }
    Ok(leeway.answer(!leeway.covers(&old, &content)?, text.into()))
}

/// Returns how a file differs from a source or `contents`, and from an owner and a mode.
///
/// With `ignore_ordering` or its like, returns whether the difference counts, and the changes.
#[function(example = "file.check_file_meta /etc/motd '' '' '{}' root root 644 '' base contents=Hi")]
pub fn check_file_meta(
    sys: &Inspect,
    name: Name,
    /// A copy of the source on this device, to use in its place.
    sfn: Option<String>,
    source: Option<String>,
    /// The source's `hsum`, as from `file.get_managed`. Without it, the source is not compared.
    source_sum: Value,
    user: Value,
    group: Value,
    mode: Option<Mode>,
    /// The letters of `chattr`.
    attrs: Option<Flags>,
    saltenv: String,
    contents: Option<Value>,
    #[arg(group)] _label: SecurityLabel,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(default = false)] follow_symlinks: bool,
    #[arg(group)] leeway: Leeway,
    #[arg(default = false)] new_file_diff: bool,
) -> Result<Value> {
    let current = access::metadata(&name, follow_symlinks).ok();
    if current.is_none() && !new_file_diff {
        return Ok(leeway.answer(true, map! { "newfile" => &name }.into()));
    }
    let (mut changes, exists) = (Map::new(), name.is_file());
    let mut wanted = contents.map(|text| {
        Content::Bytes(text.as_bytes().map_or_else(|| text.to_string().into(), Vec::from))
    });
    if let (None, Some(hex)) = (&wanted, source_sum.get("hsum")) {
        let Some(digest) = Digest::from_hex(&hex.to_string()) else {
            bail!("The hsum in source_sum is no checksum: {hex}")
        };
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        match (given(sfn), given(source)) {
            _ if exists && digest.matches(sys, &name)? => {}
            (Some(copy), _) => wanted = Some(Content::File(copy.into())),
            (None, Some(url)) => {
                let source = Source::new(&url, &saltenv);
                let how = Download { verify_ssl, use_etag: false };
                let copy = source.fetch(sys, Some(&digest), how)?;
                wanted = Some(Content::File(copy.ok_or_else(|| source.not_found())?));
            }
            (None, None) => changes.extend([("sum", "Checksum differs")]),
        }
    }
    let mut counts = !changes.is_empty();
    if let Some(wanted) = &wanted
        && !(exists && wanted.is_in(&name)?)
    {
        changes.insert("diff", diff::shown(sys, exists.then_some(&name), wanted, true)?);
        counts = !(exists && leeway.covers(&name, wanted)?);
    }
    if let Some(current) = current {
        changes.extend(Access::new(Some(user), Some(group), mode)?.differences(&current));
        let attrs = attrs.filter(|attrs| attrs.difference(&name).is_some());
        changes.extend(attrs.map(|attrs| ("attrs", attrs.to_string())));
    }
    Ok(leeway.answer(counts, changes.into()))
}

#[derive(ArgumentGroup)]
pub struct SecurityLabel {
    _seuser: Unsupported,
    _serole: Unsupported,
    _setype: Unsupported,
    _serange: Unsupported,
}

/// Sets a file's owner, mode and attributes. Returns a state's result, and the access before.
#[function(example = "file.check_perms /etc/sudoers '{}' root root 0440")]
pub fn check_perms(
    sys: &Modify,
    name: Name,
    /// A result to add to.
    ret: Value,
    user: Value,
    group: Value,
    mode: Option<Mode>,
    /// The letters of `chattr`.
    attrs: Option<Flags>,
    #[arg(default = false)] follow_symlinks: bool,
    #[arg(group)] _label: SecurityLabel,
) -> Result<Vec<Map>> {
    let before = access::metadata(&name, follow_symlinks)?;
    let mut perms = map! {
        "luser" => if user.as_int().is_some() { before.uid().into() } else { user_name(before.uid())? },
        "lgroup" => if group.as_int().is_some() { before.gid().into() } else { group_name(before.gid())? },
        "lmode" => Mode::of(&before),
    };
    let (access, attrs) =
        (Access::new(Some(user), Some(group), mode)?, attrs.filter(|_| before.is_file()));
    let needed = access.differences(&before);
    perms.extend(needed.iter().map(|(key, wanted)| (format!("c{key}"), wanted)));
    let mut done = Done::new(ret.get("comment").and_then(Value::as_str).unwrap_or_default());
    done.result = ret.get("result").map_or(Some(true), Value::as_bool);
    done.changes.extend(ret.get("changes").and_then(Value::as_map).into_iter().flatten());
    if sys.option("test")? {
        done.changes.extend(needed);
        done.changes.extend(attrs.and_then(|attrs| Some(("attrs", attrs.difference(&name)?))));
        done.result = done.result.filter(|_| done.changes.is_empty());
    } else {
        access.enforce(sys, &name, follow_symlinks, &mut done)?;
        attrs.inspect(|attrs| attrs.enforce(sys, &name, &mut done));
    }
    Ok(vec![as_result(&name, done), perms])
}

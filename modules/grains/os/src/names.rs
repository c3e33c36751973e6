//! The short names and families by which Salt knows distributions.

/// `os`, and the keys that lead to it: the first ten letters of a name, without its spaces.
const SHORT_NAMES: &[(&str, &[&str])] = &[
    ("ALT", &["alt"]),
    ("Alinux", &["alibabaclo"]),
    ("AlmaLinux", &["almalinux", "almalinuxk"]),
    ("Amazon", &["amazonami"]),
    ("Arch", &["arch"]),
    ("Arch ARM", &["archarm"]),
    ("CloudLinux", &["cloudserve", "cloudlinux"]),
    ("Debian", &["debian"]),
    ("Fedora", &["fedoraremi", "pidora"]),
    ("Gentoo", &["gentoobase"]),
    ("KDE neon", &["neon"]),
    ("Manjaro", &["manjaro", "manjarolin"]),
    ("Mendel", &["mendel"]),
    ("Mint", &["linuxmint"]),
    ("NILinuxRT", &["nilrt"]),
    ("OEL", &["enterprise", "oracleserv"]),
    ("Poky", &["poky"]),
    ("Pop", &["pop", "pop!_os"]),
    ("Raspbian", &["raspbian"]),
    ("RedHat", &["redhatente"]),
    ("Rocky", &["rocky"]),
    ("SUSE", &["sles"]),
    ("Univention", &["univention"]),
    ("Void", &["void"]),
];

/// `os_family`, and its members' `os`, split by commas.
const FAMILIES: &[(&str, &str)] = &[
    ("Arch", "Arch ARM,EndeavourOS,Manjaro,Manjaro ARM"),
    (
        "Debian",
        "antiX,Cumulus,Deepin,Devuan,elementary,elementary OS,Kali,KDE neon,Linaro,Mendel,Mint,\
         OSMC,Parrot OS,Pop,Raspbian,Trisquel,TurnKey,Ubuntu,Univention",
    ),
    ("Gentoo", "Funtoo"),
    (
        "RedHat",
        "Alinux,AlmaLinux,ALT,Amazon,CentOS,CentOS Stream,CloudLinux,FedBerry,Fedora,OEL,\
         openEuler,Rocky,VMware Photon OS",
    ),
    ("Suse", "openSUSE,openSUSE Leap,openSUSE Tumbleweed,SLED,SLES_SAP,SUSE"),
];

/// `Debian` for `Debian GNU/Linux`.
pub fn os(full_name: &str) -> String {
    let name = without_linux(full_name);
    let key: String = name.to_lowercase().chars().filter(|c| *c != ' ').take(10).collect();
    let known = SHORT_NAMES.iter().find(|(_, keys)| keys.contains(&key.as_str()));
    known.map_or(name.trim(), |(short, _)| short).to_owned()
}

/// A distribution that Salt does not know is its own family, whatever its `ID_LIKE` says.
pub fn family(os: &str) -> &str {
    let known = FAMILIES.iter().find(|(_, members)| members.split(',').any(|member| member == os));
    known.map_or(os, |(family, _)| family)
}

/// Drops "Linux" and "GNU/Linux" where they follow a separator, and that separator too.
fn without_linux(name: &str) -> String {
    let mut kept = String::new();
    let mut rest = name.chars();
    while let Some(character) = rest.next() {
        let tail = rest.as_str();
        let follows =
            |word: &&str| tail.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
        let separates = !character.is_alphanumeric() && character != '_';
        match ["gnu/linux", "linux"].into_iter().find(follows) {
            Some(word) if separates => rest = tail[word.len()..].chars(),
            _ => kept.push(character),
        }
    }
    kept
}

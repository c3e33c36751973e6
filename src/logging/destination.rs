//! Where `log_file` points: a file, or the socket of the local syslog.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use log::Level;

/// In the order of their numbers, with `-` for those that have no name.
const FACILITIES: &str = "KERN USER MAIL DAEMON AUTH SYSLOG LPR NEWS UUCP CRON AUTHPRIV FTP - - - - \
    LOCAL0 LOCAL1 LOCAL2 LOCAL3 LOCAL4 LOCAL5 LOCAL6 LOCAL7";

#[derive(Debug, PartialEq, Eq)]
pub enum Destination {
    File(PathBuf),
    Syslog { socket: PathBuf, facility: usize },
}

impl Destination {
    /// Reads a path, or `file:///dev/log` with an optional `/LOG_DAEMON`. Empty means no log.
    pub fn parse(log_file: &str) -> Result<Option<Self>, String> {
        let Some((scheme, rest)) = log_file.split_once("://") else {
            return Ok((!log_file.is_empty()).then(|| Self::File(log_file.into())));
        };
        if scheme != "file" {
            return Err(format!("Pinch cannot log to {scheme}://; use file:///dev/log or a path"));
        }
        let (socket, name) = rest.rsplit_once("/LOG_").unwrap_or((rest, "USER"));
        let facility = FACILITIES.split(' ').position(|known| known == name);
        let facility = facility.ok_or_else(|| format!("LOG_{name} is not a syslog facility"))?;
        Ok(Some(Self::Syslog { socket: socket.into(), facility }))
    }

    pub fn path(&self) -> &Path {
        let (Self::File(path) | Self::Syslog { socket: path, .. }) = self;
        path
    }

    /// Opens the destination anew for each line, so that rotation needs no signal, and never waits
    /// for a reader.
    pub fn write(&self, level: Level, line: &str) -> io::Result<()> {
        match self {
            Self::File(path) => open(path)?.write_all(line.as_bytes()),
            Self::Syslog { socket, facility } => {
                let severity = match level {
                    Level::Error => 3,
                    Level::Warn => 4,
                    Level::Info => 6,
                    Level::Debug | Level::Trace => 7,
                };
                let message = format!("<{}>{}", facility * 8 + severity, line.trim_end());
                let sender = UnixDatagram::unbound()?;
                sender.set_nonblocking(true)?;
                sender.send_to(message.as_bytes(), socket).map(drop)
            }
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.append(true).create(true).mode(0o640).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    match (options.open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            std::fs::create_dir_all(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotated_file_is_started_again() {
        let folder = tempfile::tempdir().unwrap();
        let (path, rotated) = (folder.path().join("salt/minion"), folder.path().join("minion.1"));
        let file = Destination::File(path.clone());
        file.write(Level::Warn, "one\n").unwrap();
        file.write(Level::Warn, "two\n").unwrap();
        std::fs::rename(&path, &rotated).unwrap();
        file.write(Level::Warn, "three\n").unwrap();
        assert_eq!(std::fs::read_to_string(rotated).unwrap(), "one\ntwo\n");
        assert_eq!(std::fs::read_to_string(path).unwrap(), "three\n");
    }

    #[test]
    fn syslog_gets_the_facility_and_the_severity() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let server = UnixDatagram::bind(&path).unwrap();
        let syslog = Destination::parse(&format!("file://{}/LOG_LOCAL0", path.display()));
        syslog.unwrap().unwrap().write(Level::Error, "disk full\n").unwrap();
        let mut received = [0; 64];
        let length = server.recv(&mut received).unwrap();
        assert_eq!(&received[..length], b"<131>disk full");
    }

    #[test]
    fn what_cannot_be_logged_to_is_named() {
        assert!(Destination::parse("udp://192.0.2.1:514").unwrap_err().contains("udp://"));
        assert!(Destination::parse("file:///dev/log/LOG_PUMP").unwrap_err().contains("LOG_PUMP"));
    }
}

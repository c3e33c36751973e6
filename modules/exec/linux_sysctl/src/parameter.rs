//! One parameter with its wanted value, in the kernel and in a file.

use std::path::Path;

use pinch_sdk::prelude::*;
use pinch_sdk::process::Output;
use pinch_textfile::{Edit, LineFile, require_one_line, require_operand};

pub struct Parameter {
    name: String,
    value: String,
}

/// What `sysctl` prints for a name, be it a value or a complaint.
pub fn read(sys: &Inspect, name: &str) -> Result<Output> {
    // Given `name=value`, `sysctl` would write.
    check_name(name)?;
    sys.probe(Command::new("sysctl").args(["-n", "--", name]).merge_stderr())
}

fn check_name(name: &str) -> Result<()> {
    if name.contains('=') {
        return Err(Error::invalid(format!("'{name}' is not the name of a parameter")));
    }
    Ok(())
}

/// The name and the value on a line of a file.
pub fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    Some((name.trim(), value.trim())).filter(|(name, _)| !name.starts_with('#'))
}

impl Parameter {
    pub fn new(name: String, value: String) -> Result<Self> {
        check_name(&name)?;
        require_operand("name of a parameter", &name)?;
        require_one_line("the value", &value)?;
        Ok(Self { name, value })
    }

    pub fn has_value(&self, value: &str) -> bool {
        self.value.split_whitespace().eq(value.split_whitespace())
    }

    pub fn assign(&self, sys: &Modify) -> Result<()> {
        let Self { name, value } = self;
        // A dot within a part, as in a VLAN's interface, is written as a slash.
        let parts: Vec<_> = name.split('.').map(|part| part.replace('/', ".")).collect();
        if !Path::new("/proc/sys").join(parts.join("/")).exists() {
            bail!("sysctl {name} does not exist");
        }
        let assignment = format!("{name}={value}");
        let output = sys.run(Command::new("sysctl").args(["-w", "--", &assignment]))?;
        // Some releases exit with 0 when the kernel refuses.
        if !output.success() || !output.stderr.bytes.is_empty() {
            bail!("sysctl -w failed: {}", output.stderr.text());
        }
        Ok(())
    }

    /// Returns whether the file had the name. Every line that has it is set, as the last one counts.
    pub fn write_into(&self, file: &mut LineFile) -> bool {
        let wanted = format!("{} = {}", self.name, self.value);
        let mut is_listed = false;
        file.edit(&mut |line| match setting(line) {
            Some((name, value)) if name == self.name => {
                is_listed = true;
                if self.has_value(value) { Edit::Keep } else { Edit::Replace(wanted.clone()) }
            }
            _ => Edit::Keep,
        });
        if !file.exists() {
            for line in ["#", "# Kernel sysctl configuration", "#"] {
                file.push(line);
            }
        }
        if !is_listed {
            file.push(&wanted);
        }
        is_listed
    }

    /// Returns whether anything changed.
    pub fn persist(&self, sys: &Modify, config: &Path) -> Result<bool> {
        let mut file = LineFile::lock(sys, config)?;
        self.write_into(&mut file);
        if !file.is_changed() && self.has_value(&read(sys, &self.name)?.stdout.text()) {
            return Ok(false);
        }
        let assigned = self.assign(sys);
        if !assigned.as_ref().is_err_and(|error| error.message.contains("Invalid argument")) {
            file.save(sys)?;
        }
        assigned.map(|()| true)
    }
}

//! Revision codes, in both of their styles.

/// By type number. Those for internal use have no name.
const TYPES: &str = "A,B,A+,B+,2B,Alpha,CM1,,3B,Zero,CM3,,Zero W,3B+,3A+,,CM3+,4B,Zero 2 W,400,CM4,\
                     CM4S,,5,CM5,500,CM5 Lite,CM0";
const SOCS: &str = "BCM2835,BCM2836,BCM2837,BCM2711,BCM2712";
const MANUFACTURERS: &str = "Sony UK,Egoman,Embest,Sony Japan,Embest,Stadium";

/// A part that is `None` is one that the code does not tell, or that is newer than Pinch.
pub struct Revision {
    pub type_number: u32,
    /// Of the circuit board, such as `(1, 4)`.
    pub version: (u32, u32),
    pub soc: Option<&'static str>,
    pub megabytes: Option<u32>,
    pub manufacturer: Option<&'static str>,
}

impl Revision {
    pub fn decode(code: u32) -> Option<Self> {
        let bits = |lowest: u32, count: u32| (code >> lowest) & ((1 << count) - 1);
        if bits(23, 1) == 0 {
            return Self::old_style(bits(0, 23));
        }
        Some(Self {
            type_number: bits(4, 8),
            version: (1, bits(0, 4)),
            soc: named(SOCS, bits(12, 4)),
            megabytes: (bits(20, 3) < 7).then(|| 256 << bits(20, 3)),
            manufacturer: named(MANUFACTURERS, bits(16, 4)),
        })
    }

    fn old_style(code: u32) -> Option<Self> {
        let (type_number, version, megabytes) = match code {
            0x02 | 0x03 => (1, (1, 0), Some(256)),
            0x04..=0x06 => (1, (2, 0), Some(256)),
            0x07..=0x09 => (0, (2, 0), Some(256)),
            0x0d..=0x0f => (1, (2, 0), Some(512)),
            0x10 | 0x13 => (3, (1, 2), Some(512)),
            0x11 | 0x14 => (6, (1, 0), Some(512)),
            0x12 => (2, (1, 1), Some(256)),
            0x15 => (2, (1, 1), None),
            _ => return None,
        };
        let manufacturer = Some(match code {
            0x02 | 0x03 | 0x06 | 0x07 | 0x0d | 0x0f => "Egoman",
            0x05 | 0x09 => "Qisda",
            0x13..=0x15 => "Embest",
            _ => "Sony UK",
        });
        Some(Self { type_number, version, soc: named(SOCS, 0), megabytes, manufacturer })
    }

    pub fn type_name(&self) -> Option<&'static str> {
        named(TYPES, self.type_number)
    }
}

fn named(names: &'static str, number: u32) -> Option<&'static str> {
    names.split(',').nth(number as usize).filter(|name| !name.is_empty())
}

//! Subscripts and slices.

use super::{Key, Object, Range, Value};
use crate::error::{Result, fail};
use crate::limits;

impl Value {
    /// `self[key]`, or nothing where Python would raise a `TypeError` or a `LookupError`.
    pub fn subscript(&self, key: &Value) -> Result<Option<Value>> {
        if let Self::Dict(dict) = self {
            key.check_strict()?;
            return Ok(Key::new(key.clone()).ok().and_then(|key| dict.read().get(&key).cloned()));
        }
        let Some((index, length)) = key.as_int().zip(self.size()) else { return Ok(None) };
        let Ok(index) = usize::try_from(if index < 0 { index + length as i64 } else { index })
        else {
            return Ok(None);
        };
        Ok(match (self, self.as_object()) {
            (Self::Str(text) | Self::Markup(text), _) => {
                limits::scan(text.len());
                text.chars().nth(index).map(|c| self.like(c.encode_utf8(&mut [0; 4])))
            }
            (Self::Bytes(bytes), _) => bytes.get(index).map(|byte| i64::from(*byte).into()),
            (Self::List(items) | Self::Tuple(items), _) => items.read().get(index).cloned(),
            (_, Some(Object::Range(range))) => range.get(index).map(Self::Int),
            _ => None,
        })
    }

    /// `self[start:stop:step]`.
    pub fn slice(&self, bounds: [Option<i64>; 3]) -> Result<Value> {
        self.check_defined()?;
        let picked = Range::of_slice(bounds, self.size().unwrap_or(0))?;
        let indexes = (0..picked.len()).filter_map(|at| picked.get(at)).map(|at| at as usize);
        Ok(match (self, self.as_object()) {
            (Self::Str(text) | Self::Markup(text), _) => self.like(&slice_text(text, picked)),
            (Self::Bytes(bytes), _) => {
                indexes.map(|at| bytes[at]).collect::<Vec<_>>().as_slice().into()
            }
            (Self::List(items) | Self::Tuple(items), _) => {
                let items = items.read();
                self.with_items(indexes.map(|at| items[at].clone()).collect())
            }
            (_, Some(Object::Range(range))) => {
                let at = |index: i64| range.start.saturating_add(range.step.saturating_mul(index));
                let step = range.step.saturating_mul(picked.step);
                Object::Range(Range { start: at(picked.start), stop: at(picked.stop), step }).into()
            }
            _ => fail!("'{}' object cannot be sliced", self.type_name()),
        })
    }
}

impl Range {
    /// The indexes that a slice picks from a sequence of this length.
    pub fn of_slice([start, stop, step]: [Option<i64>; 3], length: usize) -> Result<Self> {
        let (step, length) = (step.unwrap_or(1), length as i64);
        let (first, last) = match step {
            0 => fail!("slice step cannot be zero"),
            1.. => (0, length),
            _ => (length - 1, -1),
        };
        let place = |index: i64| {
            (if index < 0 { index + length } else { index }).clamp(first.min(last), first.max(last))
        };
        Ok(Self { start: start.map_or(first, place), stop: stop.map_or(last, place), step })
    }
}

fn slice_text(text: &str, picked: Range) -> String {
    limits::scan(text.len());
    let stride = usize::try_from(picked.step.unsigned_abs()).unwrap_or(usize::MAX);
    if picked.step > 0 {
        text.chars().skip(picked.start as usize).step_by(stride).take(picked.len()).collect()
    } else {
        let skipped = (text.chars().count() as i64 - 1 - picked.start) as usize;
        text.chars().rev().skip(skipped).step_by(stride).take(picked.len()).collect()
    }
}

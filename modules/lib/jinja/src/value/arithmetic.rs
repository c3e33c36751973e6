//! Python's arithmetic operators.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use super::{List, Object, Value, View};
use crate::error::{Error, Result, fail};
use crate::limits::{self, MAX_INTEGER_BITS};
use crate::python;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%", "**"][self as usize]
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        if self == Self::Remainder && left.as_str().is_some() {
            return python::percent(left, right);
        }
        left.check_defined()?;
        right.check_defined()?;
        if let Some(result) = left.as_int().zip(right.as_int()).and_then(|(a, b)| self.small(a, b))
        {
            return Ok(result.into());
        }
        if let Some((a, b)) = left.as_big().zip(right.as_big())
            && self != Self::Divide
            && !(self == Self::Power && b.is_negative())
        {
            return Value::integer(self.big(a, b)?);
        }
        if let Some((a, b)) = left.as_float().zip(right.as_float()) {
            return self.float(a, b).map(Value::Float);
        }
        let result = match (self, left.as_int(), right.as_int()) {
            (Self::Add, ..) => concatenate(left, right)?,
            (Self::Subtract, ..) => difference(left, right)?,
            (Self::Multiply, _, Some(times)) => repeat(left, times)?,
            (Self::Multiply, Some(times), _) => repeat(right, times)?,
            _ => None,
        };
        result.ok_or_else(|| {
            let (symbol, left, right) = (self.symbol(), left.type_name(), right.type_name());
            Error::runtime(format!(
                "unsupported operand type(s) for {symbol}: '{left}' and '{right}'"
            ))
        })
    }

    /// The common cases. The rest are left to `big`.
    fn small(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide if b > 0 => Some(a.div_euclid(b)),
            Self::Remainder if b > 0 => Some(a.rem_euclid(b)),
            _ => None,
        }
    }

    fn big(self, a: BigInt, b: BigInt) -> Result<BigInt> {
        Ok(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Power => {
                let bits = |power: u32| a.bits().saturating_sub(1) * u64::from(power);
                match b.to_u32().filter(|power| bits(*power) <= MAX_INTEGER_BITS) {
                    Some(power) => a.pow(power),
                    None => fail!("an integer would have more than {MAX_INTEGER_BITS} bits"),
                }
            }
            _ if b.is_zero() => fail!("integer division or modulo by zero"),
            Self::Remainder => a.mod_floor(&b),
            Self::Divide | Self::FloorDivide => a.div_floor(&b),
        })
    }

    fn float(self, a: f64, b: f64) -> Result<f64> {
        let remainder = || match a % b {
            0.0 => 0.0_f64.copysign(b),
            rest if (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        Ok(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Power => match a.powf(b) {
                power if power.is_finite() || !a.is_finite() || !b.is_finite() => power,
                _ => fail!("the power is out of range"),
            },
            _ if b == 0.0 => fail!("division by zero"),
            Self::Divide => a / b,
            Self::FloorDivide => ((a - remainder()) / b).round().copysign(a / b),
            Self::Remainder => remainder(),
        })
    }
}

impl Value {
    pub fn negated(&self) -> Result<Value> {
        match self {
            Self::Float(number) => Ok(Self::Float(-number)),
            _ => Self::integer(-self.as_big().ok_or_else(|| self.mismatch("a number"))?),
        }
    }

    /// The same kind of sequence as this, with other items.
    pub fn with_items(&self, items: Vec<Value>) -> Value {
        if let Self::Tuple(_) = self { Self::tuple(items) } else { Self::List(List::of(items)) }
    }
}

fn concatenate(left: &Value, right: &Value) -> Result<Option<Value>> {
    Ok(Some(match (left, right) {
        (Value::Str(a), Value::Str(b)) => {
            limits::check_text(a.len() + b.len())?;
            [&**a, &**b].concat().into()
        }
        (Value::Str(_) | Value::Markup(_), Value::Str(_) | Value::Markup(_)) => {
            let (a, b) = (left.escaped()?, right.escaped()?);
            limits::check_text(a.len() + b.len())?;
            Value::markup(&[&*a, &*b].concat())
        }
        (Value::Bytes(a), Value::Bytes(b)) => {
            limits::check_text(a.len() + b.len())?;
            [&**a, &**b].concat().as_slice().into()
        }
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            let (a, b) = (a.read(), b.read());
            limits::reserve((a.len() + b.len()) * size_of::<Value>())?;
            left.with_items([a.as_slice(), b.as_slice()].concat())
        }
        _ => return Ok(None),
    }))
}

fn difference(left: &Value, right: &Value) -> Result<Option<Value>> {
    let is_view = |value: &Value| {
        matches!(value.as_object(), Some(Object::View(View::Keys | View::Items, _)))
    };
    if !(is_view(left) || is_view(right) || matches!((left, right), (Value::Set(_), Value::Set(_))))
    {
        return Ok(None);
    }
    Value::set(left.sifted(&Value::set(right.to_vec()?)?, false)?).map(Some)
}

fn repeat(sequence: &Value, times: i64) -> Result<Option<Value>> {
    let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    Ok(Some(match sequence {
        Value::Str(text) | Value::Markup(text) => sequence.like(&python::repeat(text, times)?),
        Value::Bytes(bytes) => {
            limits::check_text(bytes.len().saturating_mul(times))?;
            bytes.repeat(times).as_slice().into()
        }
        Value::List(items) | Value::Tuple(items) => {
            let items = items.read();
            let length = items.len().saturating_mul(times);
            limits::reserve(length.saturating_mul(size_of::<Value>()))?;
            sequence.with_items((0..length).map(|at| items[at % items.len()].clone()).collect())
        }
        _ => return Ok(None),
    }))
}

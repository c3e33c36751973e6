//! Equality, order and membership.

use std::cmp::Ordering;

use super::{Object, Value, View};
use crate::error::{Result, fail};
use crate::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub fn holds(self, left: &Value, right: &Value) -> Result<bool> {
        let ordered = |test: fn(Ordering) -> bool| Ok(order(left, right, 0)?.is_some_and(test));
        match self {
            Self::Equal => left.equals(right),
            Self::NotEqual => Ok(!left.equals(right)?),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => right.contains(left),
            Self::NotIn => Ok(!right.contains(left)?),
        }
    }
}

impl Value {
    pub fn equals(&self, other: &Value) -> Result<bool> {
        equal(self, other, 0)
    }

    /// Python's `is`. Equal scalars count as one object.
    pub fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => **a == **b,
            _ => self.address().is_some_and(|address| other.address() == Some(address)),
        }
    }

    pub fn address(&self) -> Option<usize> {
        match self {
            Self::List(items) | Self::Tuple(items) => Some(items.address()),
            Self::Dict(entries) | Self::Set(entries) => Some(entries.address()),
            Self::Object(object) => Some(object.address()),
            _ => None,
        }
    }

    pub fn contains(&self, item: &Value) -> Result<bool> {
        match (self, item, self.as_object()) {
            (Self::Str(text) | Self::Markup(text), ..) => {
                limits::scan(text.len());
                Ok(text.contains(item.need_str()?))
            }
            (Self::Bytes(bytes), Self::Bytes(part), _) => {
                limits::scan(bytes.len());
                Ok(part.is_empty() || bytes.windows(part.len()).any(|window| *window == **part))
            }
            (Self::Dict(dict) | Self::Set(dict), ..)
            | (.., Some(Object::View(View::Keys, dict))) => Ok(dict.get(item)?.is_some()),
            _ => Ok(self.position(item)?.is_some()),
        }
    }

    /// Where the first equal item is.
    pub fn position(&self, item: &Value) -> Result<Option<usize>> {
        for (index, candidate) in self.iter()?.enumerate() {
            if candidate?.equals(item)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The items that `other` has, or with `wanted` false those that it lacks.
    pub fn sifted(&self, other: &Value, wanted: bool) -> Result<Vec<Value>> {
        let mut kept = Vec::new();
        for item in self.to_vec()? {
            if other.contains(&item)? == wanted {
                kept.push(item);
            }
        }
        Ok(kept)
    }

    fn is_set_like(&self) -> bool {
        matches!(self, Self::Set(_))
            || matches!(self.as_object(), Some(Object::View(View::Keys | View::Items, _)))
    }
}

/// `None` unless both are numbers, and then `None` within if either is NaN.
fn order_numbers(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    if let Some((a, b)) = a.as_int().zip(b.as_int()) {
        return Some(Some(a.cmp(&b)));
    }
    let roughly = a.as_float()?.partial_cmp(&b.as_float()?);
    Some(a.as_big().zip(b.as_big()).map_or(roughly, |(a, b)| Some(a.cmp(&b))))
}

fn equal(a: &Value, b: &Value, depth: usize) -> Result<bool> {
    a.check_strict()?;
    b.check_strict()?;
    if let Some((a, b)) = a.as_str().zip(b.as_str()) {
        limits::scan(a.len().min(b.len()));
        return Ok(a == b);
    }
    if let Some(order) = order_numbers(a, b) {
        return Ok(order == Some(Ordering::Equal));
    }
    if a.is(b) {
        return Ok(true);
    }
    let is_range = |value: &Value| matches!(value.as_object(), Some(Object::Range(_)));
    match (a, b) {
        (Value::Undefined(_), Value::Undefined(_)) => Ok(true),
        (Value::Bytes(a), Value::Bytes(b)) => Ok(**a == **b),
        _ if a.size() != b.size() => Ok(false),
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            Ok(first_difference(&a.read(), &b.read(), depth)?.is_none())
        }
        (Value::Dict(a), Value::Dict(b)) => {
            for (key, ours) in a.read().iter() {
                let Some(theirs) = b.read().get(key).cloned() else { return Ok(false) };
                if !equal(ours, &theirs, limits::descend(depth)?)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ if is_range(a) && is_range(b) => {
            Ok(first_difference(&a.to_vec()?, &b.to_vec()?, depth)?.is_none())
        }
        _ if a.is_set_like() && b.is_set_like() => is_subset(a, b, depth),
        _ => Ok(false),
    }
}

fn is_subset(a: &Value, b: &Value, depth: usize) -> Result<bool> {
    // The items of a dict may be anything, so they go through the depth limit.
    if let (Some(Object::View(View::Items, a)), Some(Object::View(View::Items, b))) =
        (a.as_object(), b.as_object())
    {
        return equal(&Value::Dict(a.clone()), &Value::Dict(b.clone()), limits::descend(depth)?);
    }
    Ok(a.sifted(b, false)?.is_empty())
}

fn first_difference(a: &[Value], b: &[Value], depth: usize) -> Result<Option<usize>> {
    for (index, (a, b)) in a.iter().zip(b).enumerate() {
        if !equal(a, b, limits::descend(depth)?)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn order(a: &Value, b: &Value, depth: usize) -> Result<Option<Ordering>> {
    a.check_defined()?;
    b.check_defined()?;
    if let Some((a, b)) = a.as_str().zip(b.as_str()) {
        limits::scan(a.len().min(b.len()));
        return Ok(Some(a.cmp(b)));
    }
    if let Some(order) = order_numbers(a, b) {
        return Ok(order);
    }
    // Python refuses a list against a tuple, but a tuple that a function returns is a list here.
    if let Some((a, b)) = a.as_sequence().zip(b.as_sequence()) {
        let (a, b) = (a.read(), b.read());
        return match first_difference(&a, &b, depth)? {
            Some(index) => order(&a[index], &b[index], limits::descend(depth)?),
            None => Ok(Some(a.len().cmp(&b.len()))),
        };
    }
    match (a, b) {
        (Value::Bytes(a), Value::Bytes(b)) => Ok(Some((**a).cmp(b))),
        _ if a.is_set_like() && b.is_set_like() => {
            Ok(match (a.sifted(b, false)?.is_empty(), b.sifted(a, false)?.is_empty()) {
                (true, true) => Some(Ordering::Equal),
                (true, false) => Some(Ordering::Less),
                (false, true) => Some(Ordering::Greater),
                (false, false) => None,
            })
        }
        _ => fail!(
            "ordering is not supported between instances of '{}' and '{}'",
            a.type_name(),
            b.type_name()
        ),
    }
}

/// A stable merge sort. The standard one panics on an order that is not total, and cannot fail.
pub fn sort_by_keys(items: Vec<Value>, keys: &[Value], reverse: bool) -> Result<Vec<Value>> {
    let before = if reverse { Comparison::Greater } else { Comparison::Less };
    let mut sorted: Vec<usize> = (0..items.len()).collect();
    let mut run = 1;
    while run < sorted.len() {
        let mut merged = Vec::with_capacity(sorted.len());
        for pair in sorted.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let ([a, ..], [b, ..]) = (left, right) {
                limits::step()?;
                let side = if before.holds(&keys[*b], &keys[*a])? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        (sorted, run) = (merged, 2 * run);
    }
    Ok(sorted.into_iter().map(|index| items[index].clone()).collect())
}

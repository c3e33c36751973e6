//! Cuts a return that is too large to send, keeping as much of its shape as will fit.

use pinch_sdk::{Map, Value};

use crate::minion::Minion;

/// No limit is lower, so a smaller return need not have the limits read.
const ALWAYS_FITS: usize = 1 << 20;
/// Shorter texts stay whole, and items are left out instead.
const SHORTEST_CUT: usize = 256;
/// At least what MessagePack spends on a value beside its content.
const OVERHEAD: usize = 9;

/// Cuts the field `return` to the limit, and then adds the field `cut`.
pub fn cut_return(minion: &Minion, fields: &mut Map) {
    let large = fields.get_mut("return").filter(|value| weigh(value, usize::MAX) > ALWAYS_FITS);
    if large.is_some_and(|value| cut(value, minion.limits().return_bytes())) {
        fields.insert("cut", true);
    }
}

/// The longest texts give way first. Returns whether anything had to.
fn cut(value: &mut Value, limit: usize) -> bool {
    if weigh(value, usize::MAX) <= limit {
        return false;
    }
    let (mut fits, mut too_long) = (SHORTEST_CUT, limit);
    while fits + 1 < too_long {
        let middle = fits.midpoint(too_long);
        *(if weigh(value, middle) <= limit { &mut fits } else { &mut too_long }) = middle;
    }
    Shears { longest: fits, limit, room: limit }.trim(value);
    true
}

fn weigh(value: &Value, longest: usize) -> usize {
    let entry = |(key, item)| weigh(key, usize::MAX) + weigh(item, longest);
    OVERHEAD
        + match value {
            Value::List(items) => items.iter().map(|item| weigh(item, longest)).sum(),
            Value::Map(map) => map.iter().map(entry).sum(),
            other => other.as_bytes().map_or(0, |bytes| bytes.len().min(longest)),
        }
}

struct Shears {
    longest: usize,
    limit: usize,
    room: usize,
}

impl Shears {
    fn mark(&self, dropped: usize, unit: &str) -> String {
        format!("[return cut at {} bytes: {dropped} more {unit} were dropped]", self.limit)
    }

    /// Takes the room for an item under `key`, unless there is none.
    fn keeps(&mut self, key: Option<&Value>, item: &mut Value) -> bool {
        self.room = self.room.saturating_sub(key.map_or(0, |key| weigh(key, usize::MAX)));
        let has_room = self.room > 0;
        if has_room {
            self.trim(item);
        }
        has_room
    }

    fn trim(&mut self, value: &mut Value) {
        self.room = self.room.saturating_sub(OVERHEAD);
        match value {
            Value::List(items) => {
                let before = items.len();
                items.retain_mut(|item| self.keeps(None, item));
                let dropped = before - items.len();
                items.extend((dropped > 0).then(|| self.mark(dropped, "items").into()));
            }
            Value::Map(map) => {
                let before = map.len();
                map.retain(|key, item| self.keeps(Some(key), item));
                let dropped = before - map.len();
                map.extend((dropped > 0).then(|| ("[cut]", self.mark(dropped, "items"))));
            }
            Value::Str(_) | Value::Bytes(_) => self.shorten(value),
            _ => {}
        }
    }

    fn shorten(&mut self, value: &mut Value) {
        let length = value.as_bytes().map_or(0, <[u8]>::len);
        if length > self.longest {
            // The mark takes the place of content, so that many marks cannot pass the limit.
            let kept = self.longest - self.mark(length, "bytes").len() - 1;
            let kept = value.as_str().map_or(kept, |text| text.floor_char_boundary(kept));
            let mark = format!("\n{}", self.mark(length - kept, "bytes"));
            let start = &value.as_bytes().unwrap_or_default()[..kept];
            *value = Value::text_or_bytes([start, mark.as_bytes()].concat());
        }
        self.room = self.room.saturating_sub(length.min(self.longest));
    }
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{map, msgpack};

    use super::*;

    #[test]
    fn what_fits_is_left_alone() {
        let whole = Value::from(map! { "stdout" => "x".repeat(900) });
        let mut value = whole.clone();
        assert!(!cut(&mut value, 1000));
        assert_eq!(value, whole);
    }

    #[test]
    fn the_longest_texts_give_way_and_the_shape_stays() {
        let fields = map! { "out" => "é".repeat(9000), "err" => "e".repeat(700), "retcode" => 3 };
        let mut value = Value::from(fields);
        assert!(cut(&mut value, 4000));
        assert!((3900..=4000).contains(&msgpack::encode(&value).len()));
        assert!(value.get("out").unwrap().as_str().unwrap().ends_with("more bytes were dropped]"));
        assert_eq!(value.get("err"), Some(&"e".repeat(700).into()));
        assert_eq!(value.get("retcode"), Some(&3.into()));
    }

    #[test]
    fn of_many_small_items_the_first_are_kept() {
        let mut value: Value = (0..1000).map(|number| map! { "n" => number }).collect();
        assert!(cut(&mut value, 2000));
        assert!(msgpack::encode(&value).len() <= 2000);
        let [first, .., last] = value.as_list().unwrap() else { panic!() };
        assert_eq!(*first, map! { "n" => 0 }.into());
        assert!(last.to_string().ends_with("more items were dropped]"));
    }
}

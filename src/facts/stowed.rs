//! A tree that is kept as MessagePack while nobody reads it.

use std::sync::Arc;

use pinch_sdk::{Map, msgpack};

/// Packed, it takes a fraction of the memory, and in one block.
pub enum Stowed {
    Tree(Arc<Map>),
    Packed(Box<[u8]>),
}

impl Default for Stowed {
    fn default() -> Self {
        Self::Tree(Arc::default())
    }
}

impl Stowed {
    pub fn tree(&mut self) -> &mut Arc<Map> {
        match self {
            Self::Tree(tree) => tree,
            Self::Packed(bytes) => {
                let tree = msgpack::decode(bytes).expect("it was read back when it was packed");
                *self = Self::Tree(Arc::new(tree));
                self.tree()
            }
        }
    }

    /// Leaves alone a tree that is in use, or too deep to be read back.
    pub fn pack(&mut self) {
        if let Self::Tree(tree) = self
            && Arc::strong_count(tree) == 1
        {
            let bytes = msgpack::encode(&**tree);
            if msgpack::decode::<Map>(&bytes).is_ok() {
                *self = Self::Packed(bytes.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pinch_sdk::{Value, list, map};

    use super::*;

    fn packed(tree: &Map) -> Stowed {
        let mut stowed = Stowed::Tree(Arc::new(tree.clone()));
        stowed.pack();
        stowed
    }

    #[test]
    fn a_tree_comes_back_whole_and_in_order() {
        let tree = map! { "z" => list![1, 1.0, Value::Bytes(b"text".into()), ()], 80 => "http" };
        let mut stowed = packed(&tree);
        assert!(matches!(stowed, Stowed::Packed(_)));
        assert_eq!(format!("{:?}", stowed.tree()), format!("{tree:?}"));
    }

    #[test]
    fn one_that_is_in_use_or_too_deep_stays_a_tree() {
        let deep = (0..=msgpack::MAX_DEPTH).fold(Map::new(), |inner, _| map! { "in" => inner });
        assert!(matches!(packed(&deep), Stowed::Tree(_)));
        let mut stowed = Stowed::default();
        let held = stowed.tree().clone();
        stowed.pack();
        assert!(Arc::ptr_eq(stowed.tree(), &held));
    }
}

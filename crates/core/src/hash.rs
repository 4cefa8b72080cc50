//! Content hashes, which tie a result to exactly what was tested.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The SHA-256 of `value` as key-sorted JSON, in hexadecimal.
pub fn of(value: &impl Serialize) -> String {
    let mut hasher = Hasher::default();
    hasher.add(value);
    hasher.finish()
}

/// The SHA-256 of a file's content, in hexadecimal.
pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A 64-bit hash of text, for telling many strings apart without keeping them.
pub fn short(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

/// Hashes a sequence that is too long to hold.
#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// Returns the value's size as JSON.
    pub fn add(&mut self, value: &impl Serialize) -> usize {
        let json = sorted_json(value);
        self.0.update(&json);
        self.0.update("\n");
        json.len()
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }
}

fn sorted_json(value: &impl Serialize) -> String {
    let mut json = serde_json::json!(value);
    json.sort_all_objects();
    json.to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn key_order_does_not_matter_but_values_and_list_order_do() {
        let hash = super::of(&json!({"a": [{"x": 1, "y": 2}, 3], "b": 2}));
        assert_eq!(hash, super::of(&json!({"b": 2, "a": [{"y": 2, "x": 1}, 3]})));
        assert_ne!(hash, super::of(&json!({"b": 2, "a": [3, {"y": 2, "x": 1}]})));
        assert_ne!(hash, super::of(&json!({"b": "2", "a": [{"y": 2, "x": 1}, 3]})));
    }
}

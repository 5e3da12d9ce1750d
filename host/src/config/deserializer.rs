//! A serde deserializer for hand-written settings. It forgives a key's letter case and a quoted
//! number, and warns of unknown keys. `lenient.rs` has the rules that it applies.

use std::cell::RefCell;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde_json::{Error, Value};

use crate::{lenient, text};

/// Deserializes `value` leniently, and returns the settings with a warning for each unknown key. An
/// error says at which key it happened.
pub fn deserialize<T: DeserializeOwned>(
    value: Value,
) -> Result<(T, Vec<String>), serde_path_to_error::Error<Error>> {
    let unknown = RefCell::new(Vec::new());
    let reader = Lenient { value, path: String::new(), unknown: &unknown };
    Ok((serde_path_to_error::deserialize(reader)?, unknown.take()))
}

/// A deserializer for one JSON value, which matches keys to a struct's fields in any style and
/// records the unknown ones.
struct Lenient<'a> {
    value: Value,
    /// The keys that lead to this value, each followed by a dot.
    path: String,
    /// The warnings for unknown keys in the whole document.
    unknown: &'a RefCell<Vec<String>>,
}

impl<'a> Lenient<'a> {
    /// Returns the deserializer for `value`, which is under `key` in this one.
    fn child(&self, key: &str, value: Value) -> Lenient<'a> {
        Lenient { value, path: format!("{}{key}.", self.path), unknown: self.unknown }
    }

    /// Returns the one of `fields` that `key` spells, ignoring case, `_` and `-`. If there is none,
    /// this records a warning, except for `$schema`.
    fn field(&self, key: &str, fields: &'static [&'static str]) -> Option<&'static str> {
        let field = lenient::find_name(key, fields.iter().copied());
        if field.is_none() && key != lenient::SCHEMA_KEY {
            let path = format!("{}{}", self.path, text::shorten(key, 80));
            let meant = text::nearest(key, fields.iter().copied());
            self.unknown.borrow_mut().push(lenient::unknown_key_warning(&path, meant));
        }
        field
    }
}

impl<'de> IntoDeserializer<'de, Error> for Lenient<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Defines the deserializer's methods for numbers and booleans. A value in quotes means the same as
/// without, and `2048.0` the same as `2048`.
macro_rules! unquoting {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let value = lenient::unquote(self.value);
            match lenient::whole_number(&value) {
                Some(number) if value.is_f64() => Value::from(number).$method(visitor),
                _ => value.$method(visitor),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Lenient<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        match self.value.take() {
            Value::Object(map) => {
                let members =
                    map.into_iter().map(|(key, value)| (key.clone(), self.child(&key, value)));
                visitor.visit_map(MapDeserializer::new(members))
            }
            Value::Array(items) => {
                let items = items.into_iter().enumerate();
                let items = items.map(|(index, item)| self.child(&index.to_string(), item));
                visitor.visit_seq(SeqDeserializer::new(items))
            }
            scalar => scalar.deserialize_any(visitor),
        }
    }

    /// Gives the visitor each known key under its field's exact name. A key whose value is null
    /// counts as absent, and an unknown key is dropped with a warning.
    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Object(map) = self.value.take() else {
            return Err(de::Error::custom("expected an object in { }"));
        };
        let non_null = map.into_iter().filter(|(_, value)| !value.is_null());
        let known = non_null.filter_map(|(key, value)| {
            let field = self.field(&key, fields)?;
            Some((field, self.child(field, value)))
        });
        visitor.visit_map(MapDeserializer::new(known))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// Reads an enum, and accepts a variant's name in any case and with or without `_` and `-`.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let written = self.value.as_str();
        let variant = written.and_then(|name| lenient::find_name(name, variants.iter().copied()));
        variant.map_or(self.value, Value::from).deserialize_enum(name, variants, visitor)
    }

    unquoting! {
        deserialize_bool deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map identifier
        ignored_any
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::{Map, json};

    use super::*;
    use crate::config::{ConfigFile, json_schema};

    /// Returns a value that sets every number in `schema` to `number`, or None if the schema has no
    /// number.
    fn with_each_number(schema: &Value, number: &Value) -> Option<Value> {
        if schema["type"] == "integer" || schema["type"] == "number" {
            return Some(number.clone());
        }
        let named = schema["properties"].as_object().into_iter().flatten();
        let mut object = Map::new();
        for (name, schema) in named.chain([(&"any".to_owned(), &schema["additionalProperties"])]) {
            if schema.is_object()
                && let Some(value) = with_each_number(schema, number)
            {
                object.insert(name.clone(), value);
            }
        }
        (!object.is_empty()).then(|| object.into())
    }

    fn read(number: Value) -> anyhow::Result<String> {
        let text = with_each_number(&json_schema(), &number).unwrap().to_string();
        let file = ConfigFile::parse(Path::new("config.json"), text.as_bytes(), &mut Vec::new())?;
        Ok(format!("{:?} {:?}", file.providers, file.choices))
    }

    #[test]
    fn every_number_in_the_config_may_be_quoted_or_have_a_zero_fraction() {
        let plain = read(json!(2)).unwrap();
        for setting in ["rounds", "min_agreement", "max_diff_kb", "timeout_ms", "window"] {
            assert!(plain.contains(&format!("{setting}: Some(2)")), "{setting} in {plain}");
        }
        for number in [json!("2"), json!(2.0), json!("2.0"), json!(" 2 ")] {
            assert_eq!(read(number.clone()).unwrap(), plain, "{number}");
        }
    }

    #[test]
    fn a_count_that_is_not_whole_or_does_not_fit_is_refused() {
        for rounds in [json!(2.5), json!("2.5"), json!("two"), json!("0"), json!(-2.0), json!(258)]
        {
            let read = deserialize::<crate::config::Defaults>(json!({"rounds": rounds}));
            assert_eq!(read.unwrap_err().path().to_string(), "rounds", "{rounds}");
        }
    }
}

//! The few column types that both databases share, and how our types map onto them.

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::error::BoxDynError;
use sqlx::{Database, Decode, Type};

use crate::{Money, Timestamp};

/// PostgreSQL needs a type even for NULL, so each variant has its own.
pub(crate) enum Arg {
    Integer(Option<i64>),
    Text(Option<String>),
    Boolean(bool),
    Bytes(Vec<u8>),
}

macro_rules! argument {
    ($type:ty, $variant:ident, $convert:expr) => {
        impl From<$type> for Arg {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Arg {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    };
}

argument!(i64, Integer, |number| number);
argument!(Money, Integer, Money::nanos);
argument!(Timestamp, Integer, |time| time.0);
// PostgreSQL refuses NUL in text. JSON columns escape it, so they keep it.
argument!(&str, Text, |text| text.replace('\0', "\u{fffd}"));

impl From<&String> for Arg {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<bool> for Arg {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<Vec<u8>> for Arg {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

/// A value that is stored as JSON text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json<T>(pub T);

impl<T> Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Serialize> Json<T> {
    pub(crate) fn text(&self) -> String {
        serde_json::to_string(self).expect("stored types are JSON")
    }
}

impl<T: Serialize> From<Json<T>> for Arg {
    fn from(value: Json<T>) -> Self {
        Some(value).into()
    }
}

impl<T: Serialize> From<Option<Json<T>>> for Arg {
    fn from(value: Option<Json<T>>) -> Self {
        Self::Text(value.map(|value| value.text()))
    }
}

impl<T, DB: Database> Type<DB> for Json<T>
where
    String: Type<DB>,
{
    fn type_info() -> DB::TypeInfo {
        String::type_info()
    }
}

impl<'r, T: DeserializeOwned, DB: Database> Decode<'r, DB> for Json<T>
where
    &'r str: Decode<'r, DB>,
{
    fn decode(value: DB::ValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(serde_json::from_str(<&str>::decode(value)?)?))
    }
}

/// Declares an enum whose variants have one snake-case name in the store, in JSON and in text.
macro_rules! text_enum {
    ($(#[$attribute:meta])* pub enum $type:ident { $($variants:tt)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$attribute])*
        pub enum $type { $($variants)* }

        impl<DB: sqlx::Database> sqlx::Type<DB> for $type
        where
            String: sqlx::Type<DB>,
        {
            fn type_info() -> DB::TypeInfo {
                <String as sqlx::Type<DB>>::type_info()
            }
        }

        impl<'r, DB: sqlx::Database> sqlx::Decode<'r, DB> for $type
        where
            &'r str: sqlx::Decode<'r, DB>,
        {
            fn decode(value: DB::ValueRef<'r>) -> Result<Self, sqlx::error::BoxDynError> {
                Ok(<&str as sqlx::Decode<DB>>::decode(value)?.parse()?)
            }
        }

        impl From<$type> for $crate::db::Arg {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for $crate::db::Arg {
            fn from(value: Option<$type>) -> Self {
                Self::Text(value.map(|value| value.to_string()))
            }
        }
    };
}
pub(crate) use text_enum;

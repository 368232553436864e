//! A value in a snapshot comes back equal, or is refused when it is saved.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::net::IpAddr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sprag_dispatcher::{Handler, Migrations, OutboxOf, Restore, Snapshot, SnapshotError};

/// A handler that only holds data.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Holder<Data>(Data);

impl<Data> Handler for Holder<Data> {
    type Event = ();
    type Command = ();
    type Timer = ();
    type Error = ();

    fn handle(&mut self, (): (), _: &mut OutboxOf<Self>) -> Result<(), ()> {
        Ok(())
    }
}

impl<Data: DeserializeOwned> Restore for Holder<Data> {
    type Saved = Self;

    fn restore(self, saved: Self) -> Self {
        saved
    }
}

fn save(value: impl Serialize + DeserializeOwned) -> Result<Vec<u8>, SnapshotError> {
    Snapshot::new(Holder(value)).to_bytes()
}

fn load<T: Serialize + DeserializeOwned>(bytes: &[u8], fresh: T) -> T {
    Snapshot::from_bytes(bytes, Holder(fresh)).unwrap().handler.0
}

#[test]
fn fields_and_variants_can_be_added_reordered_and_renamed() {
    #[derive(Serialize, Deserialize)]
    enum Old {
        Card { cents: u32, name: char },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum New {
        Cash,
        #[serde(alias = "Card")]
        Credit {
            #[serde(default)]
            tip: u32,
            name: char,
            cents: u32,
        },
    }
    let read = load(&save(Old::Card { cents: 5, name: 'é' }).unwrap(), New::Cash);
    assert_eq!(read, New::Credit { tip: 0, name: 'é', cents: 5 });
}

#[test]
fn a_renamed_field_that_serde_buffers_is_refused_unless_it_has_an_alias() {
    #[derive(Default, Serialize, Deserialize)]
    struct Renamed {
        voucher: Option<u32>,
    }
    #[derive(Default, Serialize, Deserialize)]
    struct Aliased {
        #[serde(alias = "coupon")]
        voucher: Option<u32>,
    }
    #[derive(Serialize, Deserialize)]
    struct Flat<T> {
        #[serde(flatten)]
        inner: T,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tag<T> {
        Only(T),
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged<T> {
        Only(T),
    }
    macro_rules! check_wrapper {
        ($wrap:expr) => {
            let bytes = save($wrap(Field { coupon: Some(5) })).unwrap();
            let error = Snapshot::from_bytes(&bytes, Holder($wrap(Renamed::default()))).unwrap_err();
            assert!(matches!(&error, SnapshotError::UnknownField { path } if path == "coupon"), "{error}");
            assert!(Snapshot::from_bytes(&bytes, Holder($wrap(Aliased::default()))).is_ok());
            let migrations = Migrations::new().drop_field("coupon");
            assert!(migrations.load_bytes(&bytes, Holder($wrap(Renamed::default()))).is_ok());
        };
    }
    check_wrapper!(|inner| Flat { inner });
    check_wrapper!(Tag::Only);
    check_wrapper!(Untagged::Only);
}

#[derive(Default, Serialize, Deserialize)]
struct Nested(Vec<Nested>);

#[test]
fn what_is_too_deep_to_read_back_is_not_written() {
    let nested = |depth| (1..depth).fold(Nested::default(), |inner, _| Nested(vec![inner]));
    assert_eq!(load(&save(nested(254)).unwrap(), Nested::default()).0.len(), 1);
    assert!(matches!(save(nested(255)), Err(SnapshotError::Unwritable(_))));
}

trait Value: Clone + Debug + PartialEq + Serialize + DeserializeOwned {}
impl<T: Clone + Debug + PartialEq + Serialize + DeserializeOwned> Value for T {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Marker;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Newtype<T>(T);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Field<T> {
    coupon: T,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Flattened<T> {
    #[serde(flatten)]
    inner: Field<T>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Tagged<T> {
    Only { coupon: T },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Variant<T> {
    One(T),
    Two(u8, T),
    Named { coupon: T },
}

/// Whether `value` could be saved. If so, it must come back equal.
fn is_kept(value: impl Value) -> bool {
    let saved = save(value.clone());
    saved.inspect(|bytes| assert_eq!(load(bytes, value.clone()), value)).is_ok()
}

/// As [`is_kept`], in each location. In the last two, serde reads through a buffer of its own.
fn is_kept_in_each_location(value: impl Value) -> [bool; 8] {
    let coupon = || value.clone();
    [
        is_kept(coupon()),
        is_kept(vec![(1, coupon())]),
        is_kept(BTreeMap::from([(1, coupon())])),
        is_kept(Variant::One(coupon())),
        is_kept(Variant::Two(1, coupon())),
        is_kept(Variant::Named { coupon: coupon() }),
        is_kept(Flattened { inner: Field { coupon: coupon() } }),
        is_kept(Tagged::Only { coupon: coupon() }),
    ]
}

#[test]
fn awkward_values_come_back_equal() {
    let kept = [
        is_kept_in_each_location(((), None::<()>, Some(Some(0)), Some([None::<u8>]))),
        is_kept_in_each_location((Marker, Some(Marker), Some(Variant::One(())), Newtype(7))),
        is_kept_in_each_location((u64::MAX, i64::MIN, f64::INFINITY, 0.1_f32, '\0')),
        is_kept_in_each_location(BTreeMap::from([((1, true), 2), ((3, false), 4)])),
        is_kept_in_each_location(IpAddr::from([192, 0, 2, 1])),
    ];
    assert_eq!(kept, [[true; 8]; 5]);
}

#[test]
fn a_float_keeps_its_bits() {
    for bits in [f64::NAN.to_bits() | 5, (-0.0_f64).to_bits()] {
        assert_eq!(load(&save(f64::from_bits(bits)).unwrap(), 0.0_f64).to_bits(), bits);
    }
}

#[test]
fn a_some_that_would_come_back_as_none_is_refused_by_its_field() {
    let kept = [
        is_kept_in_each_location(Some(None::<u8>)),
        is_kept_in_each_location(Some(())),
        is_kept_in_each_location(Some(Newtype(Some(Box::new(()))))),
        is_kept_in_each_location(BTreeMap::from([(Some(()), 1)])),
    ];
    assert_eq!(kept, [[false; 8]; 4]);
    let error = save(Field { coupon: vec![None, Some(())] });
    assert!(matches!(error, Err(SnapshotError::EmptySome { field: "coupon" })), "{error:?}");
}

#[test]
fn a_number_of_128_bits_is_kept_wherever_serde_can_read_it() {
    let kept = is_kept_in_each_location((u128::MAX, i128::MIN));
    assert_eq!(kept, [true, true, true, true, true, true, false, false]);
}

#[test]
fn what_its_own_type_cannot_read_does_not_replace_the_last_snapshot() {
    #[derive(Serialize, Deserialize)]
    struct Forgetful {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        items: Vec<u8>,
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("snapshot");
    let save = |items| Snapshot::new(Holder(Forgetful { items })).save(&path);
    save(vec![1]).unwrap();
    let error = save(vec![]).unwrap_err().to_string();
    assert!(error.contains("could not be read back: missing field `items`"), "{error}");
    assert_eq!(load(&std::fs::read(&path).unwrap(), Forgetful { items: vec![] }).items, [1]);
}

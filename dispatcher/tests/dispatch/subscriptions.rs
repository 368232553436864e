//! Subscribers that leave or fail.

use std::sync::Arc;

use sprag_dispatcher::AsyncDispatcher;

use crate::shop::OrderEvent::Paid;
use crate::shop::{shop, to};
use crate::support::{TIMEOUT, spawn_default};

#[test]
fn dropped_subscriptions_are_freed_without_an_event() {
    let (dispatcher, token) = (spawn_default(), Arc::new(()));
    let client = dispatcher.client();
    for _ in 0..100 {
        let token = Arc::clone(&token);
        drop(client.subscribe_with(move |_| Some(Arc::strong_count(&token))));
        client.query(|_| ()).wait().unwrap();
    }
    assert!(Arc::strong_count(&token) <= 10);
}

#[test]
fn a_panic_in_select_ends_only_that_subscription() {
    let dispatcher = AsyncDispatcher::spawn(shop()).unwrap();
    let client = dispatcher.client();
    let mut failing = client.subscribe_with(|_| -> Option<()> { panic!("injected panic") });
    let healthy = client.subscribe();
    client.send_batch([to(1, Paid), to(2, Paid)]).unwrap();
    assert_eq!(failing.next(), None);
    assert!(dispatcher.drain(TIMEOUT).is_ok());
    assert_eq!(healthy.count(), 2);
}

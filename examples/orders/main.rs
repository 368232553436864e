//! The order service of docs/tutorial.md.
//!
//! `cargo run --example orders -- 127.0.0.1:7878 orders.snapshot`

#[cfg(test)]
mod checks;
mod machines;
#[cfg(test)]
mod model;
#[cfg(test)]
mod restart;

use std::process::ExitCode;
use std::time::Duration;

use sprag_dispatcher::{
    AsyncDispatcher, AsyncOptions, AsyncResult, Client, Responder, Router, Snapshot,
};
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::machines::{
    Command, MENDED, OrderEvent, OrderId, OrderState, ShipmentEvent, Shop, ShopEvent, shop,
};

type Error = Box<dyn std::error::Error + Send + Sync>;

fn main() -> ExitCode {
    let served = match &Vec::from_iter(std::env::args())[..] {
        [_, address, snapshot] => serve(address, snapshot),
        _ => Err("usage: orders ADDRESS SNAPSHOT".into()),
    };
    let Err(error) = served else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

#[tokio::main]
async fn serve(address: &str, path: &str) -> Result<(), Error> {
    let listener = TcpListener::bind(address).await?;
    let dispatcher = AsyncDispatcher::restore(Snapshot::load_or_new(path, shop(&MENDED))?)
        .async_service("partners", |_| true, AsyncOptions::new(256).idempotent(), call_partner)
        .spawn()?;
    println!("listening on {}", listener.local_addr()?);

    let client = dispatcher.client();
    let served = tokio::select! {
        biased;
        result = tokio::signal::ctrl_c() => result,
        () = client.stopped() => Ok(()),
        result = listen(listener, &client) => result,
    };

    match tokio::task::block_in_place(|| dispatcher.drain(Duration::from_secs(10))) {
        Ok(snapshot) => snapshot.save(path)?,
        Err(failed) => {
            failed.remains.save(path)?;
            return Err(failed.into());
        }
    }
    Ok(served?)
}

/// Stands in for the bank and the warehouse. This bank never answers a charge above 1,000.00.
async fn call_partner(
    (id, command): (OrderId, Command),
    _: Responder<(OrderId, ShopEvent)>,
) -> AsyncResult<(OrderId, ShopEvent)> {
    tokio::time::sleep(Duration::from_millis(20)).await;
    println!("order {id}: {command:?}");
    let is_paid = matches!(command, Command::Charge { cents: ..=100_000, .. });
    Ok(is_paid.then(|| (id, OrderEvent::Paid.into())))
}

async fn listen(listener: TcpListener, client: &Client<Shop>) -> io::Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        tokio::spawn(converse(stream, client.clone()));
    }
}

async fn converse(mut stream: TcpStream, client: Client<Shop>) -> io::Result<()> {
    let (requests, mut answers) = stream.split();
    let mut requests = BufReader::new(requests).lines();
    while let Some(request) = requests.next_line().await? {
        let answer = match answer(&request, &client).await {
            Ok(Some(state)) => format!("{state}\n"),
            Ok(None) => "no such order\n".to_owned(),
            Err(error) => format!("error: {error}\n"),
        };
        answers.write_all(answer.as_bytes()).await?;
    }
    Ok(())
}

async fn answer(request: &str, client: &Client<Shop>) -> Result<Option<OrderState>, Error> {
    let (id, event) = match Vec::from_iter(request.split_whitespace())[..] {
        ["place", id, cents] => (id, Some(OrderEvent::Place { cents: cents.parse()? }.into())),
        ["cancel", id] => (id, Some(OrderEvent::Cancel.into())),
        ["packed", id] => (id, Some(ShipmentEvent::Packed.into())),
        ["show", id] => (id, None),
        _ => return Err("say `place ID CENTS`, `cancel ID`, `packed ID` or `show ID`".into()),
    };
    let id = id.parse()?;
    let get_state = move |Router((orders, _)): &Shop| {
        orders.state(&id).or_else(|| orders.get_finished(&id).map(|(state, _)| state))
    };
    Ok(match event {
        Some(event) => client.ask((id, event), get_state).await?,
        None => client.query(get_state).await?,
    })
}

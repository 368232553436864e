mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => stay | Open as Pushed : push;
    Open   + Push       => Closed;
    Closed + Lock(code) => Locked : set_code;
}

fn push(_: &mut Door, _: &mut ()) -> Pushed {
    Pushed::Locked
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;
    complete;
    allow unreachable;

    Closed + Push       => Open;
    Open   + Push       => Closed;
    Locked + _          => ignore;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

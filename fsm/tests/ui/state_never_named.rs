mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => Open;
    Open   + Push       => Closed;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

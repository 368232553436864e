mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => Open;
    Open   + Push       => Closed;
    Closed + Lock(code) => Locked : door.set_code(code);
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

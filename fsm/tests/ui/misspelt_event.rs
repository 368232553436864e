mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;
    complete;

    Closed + Push       => Open;
    Open   + Push       => Closed;
    Closed + Lokc(code) => Locked : set_code;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

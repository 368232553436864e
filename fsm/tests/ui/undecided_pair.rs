mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;
    complete;

    Closed + Push       => Open;
    Open   + Push       => Closed;
    Closed + Lock(code) => Locked : set_code;
    Open   + Lock       => ignore;
    Locked + Lock       => ignore;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

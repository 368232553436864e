mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;
    group Shut = Closed | Locked;

    Closed + Push       => Open;
    Open   + Push       => Closed;
    Closed + Lock(code) => Locked : set_code;
    Shot   + Lock       => ignore;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

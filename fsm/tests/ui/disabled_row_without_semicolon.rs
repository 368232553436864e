mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => Open;
    Closed + Lock(code) => Locked : set_code;
    #[cfg(false)]
    Open   + Push       => Closed
    Locked + Push       => ignore;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

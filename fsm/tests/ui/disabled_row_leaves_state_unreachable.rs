mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => Open;
    #[cfg(false)]
    Closed + Lock(code) => Locked : set_code;
    Locked + Push       => ignore;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    initial Closed;

    Closed + Push       => Open;
    Closed + Lock(code) => Locked : set_code;
    #[cfg(false)]
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

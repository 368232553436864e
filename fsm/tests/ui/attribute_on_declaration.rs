mod door;
use door::*;

sprag_fsm::table! {
    static DOOR: Table<Door>;
    #[cfg_attr(test, cfg(false))]
    initial Closed;

    Closed + Push       => Open;
    Closed + Lock(code) => Locked : set_code;
}

fn main() {
    sprag_fsm::Machine::new(&DOOR, Door);
}

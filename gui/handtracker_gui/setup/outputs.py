"""The page for choosing and testing the outputs and inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from handtracker.commissioning.wiring import ENERGISE_S, Wire, WireVerdict, WiringTest, drives_wires
from handtracker.config import Input, ModbusServer, Output
from handtracker.extras import require
from handtracker.safety.arming import unsafe_wire
from handtracker_gui import dialogs
from handtracker_gui.background import ExclusiveResource
from handtracker_gui.language import as_message, localise, tr
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.server_form import ServerForm
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.wire_form import DRIVERS, INPUT_SIGNALS, KEYS, SIGNALS, WireForm
from handtracker_gui.widgets import STRETCH, Button, CheckBox, Text, card, column, row
from handtracker_gui.wording import labelled

COLUMNS = (tr("Signal"), tr("Driver"), tr("Wired to"), tr("Test"))
MAY_START = tr("THE MACHINE MAY START, and no zone is guarded. Keep everybody away from it.")
HALVES = {
    "muting": tr("Now add the other muting input."),
    "set": tr("Now add the input of another zone set."),
}


class OutputsStep(Step):
    title = tr("Outputs")

    def __init__(self, session: Session, draft: Draft, preview: Preview) -> None:
        super().__init__(session, draft, preview)
        self.table, self.form, self.state = (
            QTreeWidget(),
            WireForm(),
            Text(role="caption", wrap=True),
        )
        self.add = Button(tr("Add"), lambda: self._put(None, self.form.values()), "primary")
        self.change = Button(tr("Change"), lambda: self._put(self._chosen, self.form.values()))
        self.remove = Button(tr("Remove"), lambda: self._put(self._chosen, None))
        self.test = Button(tr("Test this wire…"), self._begin_test)
        self.drive = CheckBox(tr("Drive the real outputs all the same"))
        self.drive.clicked.connect(self._ask_to_drive)
        self.server = ServerForm(self._serve)
        self._wiring: ExclusiveResource[WiringTest] = ExclusiveResource(session.devices)
        self._testing: Output | None = None
        self._half_pair: dict[str, Any] | None = None
        self.table.setColumnCount(len(COLUMNS))
        self.table.setRootIsDecorated(False)
        if (header := self.table.header()) is not None:
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            header.setMinimumSectionSize(120)
        self.table.currentItemChanged.connect(lambda: self.form.show_wire(self._chosen))
        advice = tr(
            "The machine may run only while the permit is on. Add a permit pulse too, and let a "
            "timer relay or PLC stop the machine when it ceases."
        )
        parts = self.form, row(self.add, self.change, self.remove), STRETCH
        below = row(self.state, self.drive, self.test)
        below.setStretch(0, 1)
        wires = column(self.table, below, card(column(self.server)))
        self.setLayout(row(wires, panel(tr("Choose and test outputs"), advice, *parts)))

    @property
    def energised(self) -> Output | None:
        """The output that a test is driving now."""
        return self._testing if self._drives else None

    def lacking(self) -> str:
        return as_message(unsafe_wire(self.draft.config) or "")

    def enter(self) -> None:
        super().enter()
        config, drive, folder = self.draft.config, self._drives, self.draft.path.parent
        self.drive.setChecked(self.session.drive_outputs)
        self.drive.setVisible(bool(self._wires) and not drives_wires(self.draft.cameras, False))
        self.form.offer(config)
        self.server.show_server(config.modbus_server)
        self.table.clear()
        self.table.addTopLevelItems([QTreeWidgetItem() for _ in self._wires])
        self._switch_off()
        passed = self.draft.tested
        self._wiring.open(partial(WiringTest, config, drive=drive, folder=folder, passed=passed))

    def leave(self) -> None:
        self._switch_off()
        self._wiring.close()

    def tick(self) -> None:
        wiring, chosen = self._wiring.current, self._chosen
        self.table.setHeaderLabels(map(localise, COLUMNS))
        for index, wire in enumerate(self._wires):
            if item := self.table.topLevelItem(index):
                for place, words in enumerate((*_describe(wire), self._result(wire))):
                    item.setText(place, localise(words))
        ready = wiring is not None and wiring.state.ready and not self._testing
        testable = isinstance(chosen, Output) or bool(chosen and self._drives)
        self.test.setEnabled(ready and testable)
        self.change.setEnabled(chosen is not None and chosen.signal != "trigger")
        self.remove.setEnabled(chosen is not None)
        self.state.say(self._state(wiring))

    @property
    def _drives(self) -> bool:
        return drives_wires(self.draft.cameras, self.session.drive_outputs)

    @property
    def _wires(self) -> tuple[Output | Input, ...]:
        return *self.draft.config.outputs, *self.draft.config.inputs

    @property
    def _chosen(self) -> Output | Input | None:
        index = self.table.currentIndex().row()
        return self._wires[index] if 0 <= index < len(self._wires) else None

    def _state(self, wiring: WiringTest | None) -> str:
        if failure := self._wiring.error or (wiring and wiring.state.failure):
            return labelled(tr("An output or input has failed"), as_message(failure))
        if not self._drives:
            return tr("A simulation or replay drives no outputs")
        return (
            ""
            if self._wires
            else tr("With no outputs, the monitor only shows the state and sounds the alarm.")
        )

    def _result(self, wire: Wire) -> str:
        if wire == self._testing:
            return tr("Energised")
        result = tr("Passed") if wire in self.draft.tested else tr("Not tested")
        wiring = self._wiring.current
        if isinstance(wire, Input) and wiring and wire.name in wiring.state.inputs:
            level = tr("ON") if wiring.state.inputs[wire.name] else tr("OFF")
            return f"{localise(result)} · {localise(level)}"
        return result

    def _put(self, old: Output | Input | None, new: dict[str, Any] | None) -> None:
        """Replace the wire `old` by `new`. With no `old` it adds, and with no `new` it removes."""
        rows = [new if wire is old else wire.model_dump() for wire in self._wires]
        if old is None:
            rows += [self._half_pair, new]
        wires = [each for each in rows if each]
        self._half_pair = None
        for pair, other in HALVES.items():  # a config must hold both of such a pair, or neither
            if len(halves := [w for w in wires if w["signal"].startswith(pair)]) == 1:
                if old is None:
                    self._half_pair, self.refused = halves[0], other
                    return
                wires.remove(halves[0])
        inputs = [wire for wire in wires if wire["signal"] in INPUT_SIGNALS]
        outputs = [wire for wire in wires if wire not in inputs]
        if self.attempt(lambda: self.draft.edit(outputs=outputs, inputs=inputs)):
            self.enter()

    def _serve(self, server: ModbusServer | None) -> None:
        def edit() -> None:
            if server:
                require("pymodbus", "modbus")
            self.draft.edit(modbus_server=server)

        self.attempt(edit)
        self.server.show_server(self.draft.config.modbus_server)

    def _ask_to_drive(self, wanted: bool) -> None:
        """Ask before a simulation may drive real outputs. The answer is never saved."""

        def drive() -> None:
            self.session.drive_outputs = wanted
            self.draft.proving = None
            self.enter()

        if not wanted:
            drive()
            return
        self.drive.setChecked(False)
        question = tr("Drive the real outputs until this window is closed?")
        dialogs.ask(self, question, MAY_START, [(tr("Drive them"), drive), dialogs.CANCEL])

    def _switch_off(self) -> None:
        self._testing = None
        if wiring := self._wiring.current:
            wiring.stop()

    def _begin_test(self) -> None:
        wire, wiring = self._chosen, self._wiring.current
        if not (wire and wiring):
            return
        if isinstance(wire, Output):
            self._ask_to_energise(wiring, wire)
        elif wire.signal == "feedback":
            dialogs.tell(self, INPUT_SIGNALS["feedback"], tr("It is tested with the permit."))
        else:
            self._test_input(wiring, wire)

    def _ask_to_energise(self, wiring: WiringTest, output: Output) -> None:
        def energise() -> None:
            self._testing = output
            self._run(wiring, partial(wiring.energise, output), ask_how_it_went)

        def ask_how_it_went(_: None) -> None:
            self._testing = None
            dialogs.ask(
                self,
                tr("Did it switch on, and off again?"),
                tr("If not, check the pin or channel, the supply and the polarity."),
                [(tr("No"), partial(judge, False)), (tr("Yes"), partial(judge, True))],
            )

        def judge(switched: bool) -> None:
            self._show_verdict(wiring.judge_output(output, switched))

        question = tr("Energise this output for {seconds:g} s?", seconds=ENERGISE_S)
        caution = tr("No zone is guarded during the test. Keep everybody away from the machine.")
        if output.lets_run:
            caution = MAY_START
        dialogs.ask(self, question, caution, [(tr("Energise"), energise), dialogs.CANCEL])

    def _test_input(self, wiring: WiringTest, wire: Input) -> None:
        def read_after(instruction: str, then: Callable[[bool], None]) -> None:
            read = partial(self._run, wiring, partial(wiring.read_input, wire), then)
            dialogs.ask(self, instruction, wire.label, [dialogs.CANCEL, (tr("OK"), read)])

        def hold(released: bool) -> None:
            read_after(tr("Now hold this input on."), partial(judge, released))

        def judge(released: bool, held: bool) -> None:
            self._show_verdict(wiring.judge_input(wire, released, held))

        read_after(tr("Leave this input off."), hold)

    def _run(
        self, wiring: WiringTest, job: Callable[[], Any], done: Callable[[Any], object]
    ) -> None:
        """Run a slow part of the test. Its result is dropped if the wires have changed since."""

        def finish(result: Any) -> None:
            if wiring is self._wiring.current:
                done(result)

        def fail(error: Exception) -> None:
            if wiring is self._wiring.current:
                self._testing, self.refused = None, as_message(error)

        self.session.devices.run(job, finish, fail)

    def _show_verdict(self, verdict: WireVerdict) -> None:
        if not verdict.passed:
            dialogs.tell(self, tr("This wire failed its test"), as_message(verdict.words))


def _describe(wire: Output | Input) -> tuple[str, str, str]:
    signal, subject = SIGNALS.get(wire.signal, tr("Gesture")), wire.name.partition(":")[2]
    place = [f"{localise(KEYS[key])} {value}" for key, value in wire.place.items()]
    if wire.active_low:
        place.append(localise(tr("Active low")))
    return labelled(signal, subject) if subject else signal, DRIVERS[wire.driver], " · ".join(place)

"""Choose and test the outputs and inputs."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from handtracker.cameras.sources.names import is_real
from handtracker.config import Input, ModbusServer, Output
from handtracker.extras import require
from handtracker.outputs import WiringTest
from handtracker.safety.arming import miswired
from handtracker_gui import dialogs
from handtracker_gui.holder import Holder
from handtracker_gui.language import Words, tr, translate
from handtracker_gui.session import Session
from handtracker_gui.setup.draft import Draft
from handtracker_gui.setup.preview import Preview
from handtracker_gui.setup.server_form import ServerForm
from handtracker_gui.setup.step import Step, panel
from handtracker_gui.setup.wire_form import DRIVERS, INPUT_SIGNALS, KEYS, SIGNALS, WireForm
from handtracker_gui.widgets import STRETCH, Button, Check, Text, card, column, row
from handtracker_gui.wording import labelled

PULSE_S = 2.0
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
        self.test = Button(tr("Test this output…"), self._ask_to_energise)
        self.drive = Check(tr("Drive the real outputs all the same"))
        self.drive.clicked.connect(self._ask_to_drive)
        self.server = ServerForm(self._serve)
        self._wiring: Holder[WiringTest] = Holder(session.devices)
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

    def lacking(self) -> Words:
        return translate(miswired(self.draft.config) or "")

    def enter(self) -> None:
        super().enter()
        config, drive, folder = self.draft.config, self._drives, self.draft.path.parent
        self.drive.setChecked(self.session.drive_outputs)
        self.drive.setVisible(bool(config.outputs) and not is_real(self.draft.settings.source))
        self.form.offer(config)
        self.server.show_server(config.modbus_server)
        self.table.clear()
        self.table.addTopLevelItems([QTreeWidgetItem() for _ in self._wires])
        self._testing = None
        self._wiring.open(partial(WiringTest, config, drive=drive, folder=folder))

    def leave(self) -> None:
        self._testing = None
        self._wiring.close()

    def tick(self) -> None:
        wiring, chosen = self._wiring.current, self._chosen
        if self._testing and wiring and wiring.energised is None:
            self._ask_how_it_went(self._testing, wiring)
        self.table.setHeaderLabels(map(str, COLUMNS))
        for index, wire in enumerate(self._wires):
            if item := self.table.topLevelItem(index):
                for place, words in enumerate((*_describe(wire), self._result(wire))):
                    item.setText(place, str(words))
        ready = wiring is not None and wiring.state.ready and not self._testing
        self.test.setEnabled(ready and isinstance(chosen, Output))
        self.change.setEnabled(chosen is not None and chosen.signal != "trigger")
        self.remove.setEnabled(chosen is not None)
        self.state.say(self._state(wiring))

    @property
    def _drives(self) -> bool:
        return self.session.drive_outputs or is_real(self.draft.settings.source)

    @property
    def _wires(self) -> tuple[Output | Input, ...]:
        return *self.draft.config.outputs, *self.draft.config.inputs

    @property
    def _chosen(self) -> Output | Input | None:
        index = self.table.currentIndex().row()
        return self._wires[index] if 0 <= index < len(self._wires) else None

    def _state(self, wiring: WiringTest | None) -> Words:
        if failure := self._wiring.error or (wiring and wiring.state.failure):
            return labelled(tr("An output or input has failed"), translate(failure))
        if not self._drives:
            return tr("A simulation or replay drives no outputs")
        return "" if self._wires else tr("With no outputs, the monitor only shows and sounds.")

    def _result(self, wire: Output | Input) -> Words:
        if isinstance(wire, Output):
            if wire == self._testing:
                return tr("Energised")
            return tr("Passed") if wire in self.draft.tested else tr("Not tested")
        wiring = self._wiring.current
        level = wiring.state.inputs.get(wire.name) if wiring else None
        return "—" if level is None else tr("ON") if level else tr("OFF")

    def _put(self, old: Output | Input | None, new: dict[str, Any] | None) -> None:
        """Add, change or remove a wire."""
        rows = [new if wire is old else wire.model_dump() for wire in self._wires]
        wires = [each for each in (rows if old else [*rows, self._half_pair, new]) if each]
        self._half_pair = None
        for pair, other in HALVES.items():  # a config holds two of these, or none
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
        """As `--drive-outputs` does. It is never saved, so it ends with the window."""

        def drive() -> None:
            self.session.drive_outputs = wanted
            self.enter()

        if not wanted:
            drive()
            return
        self.drive.setChecked(False)
        question = tr("Drive the real outputs until this window is closed?")
        dialogs.ask(self, question, MAY_START, [(tr("Drive them"), drive), dialogs.CANCEL])

    def _ask_to_energise(self) -> None:
        output = self._chosen
        assert isinstance(output, Output)
        question = tr("Energise this output for {seconds:g} s?", seconds=PULSE_S)
        caution = tr("No zone is guarded during the test. Keep everybody away from the machine.")
        if output.lets_run:
            caution = MAY_START
        dialogs.ask(
            self,
            question,
            caution,
            [(tr("Energise"), partial(self._energise, output)), dialogs.CANCEL],
        )

    def _energise(self, output: Output) -> None:
        if wiring := self._wiring.current:
            self.draft.tested.discard(output)
            wiring.energise(self.draft.config.outputs.index(output), PULSE_S)
            self._testing = output

    def _ask_how_it_went(self, output: Output, wiring: WiringTest) -> None:
        self._testing = None
        if self._drives and not wiring.state.failure:
            dialogs.ask(
                self,
                tr("Did it switch on, and off again?"),
                tr("If not, check the pin or channel, the supply and the polarity."),
                [(tr("No"), None), (tr("Yes"), partial(self.draft.tested.add, output))],
            )


def _describe(wire: Output | Input) -> tuple[Words, Words, Words]:
    signal, subject = SIGNALS.get(wire.signal, tr("Gesture")), wire.name.partition(":")[2]
    place = [f"{KEYS[key]} {value}" for key, value in wire.place.items()]
    place += [str(tr("Active low"))] * wire.active_low
    return labelled(signal, subject) if subject else signal, DRIVERS[wire.driver], " · ".join(place)

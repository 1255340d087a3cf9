package tui

import "path/filepath"

// settings are what /settings changes. Their JSON names are stored, so they stay.
type settings struct {
	Thinking  bool `json:"show_thinking"`
	Details   bool `json:"show_details"`
	Steer     bool `json:"enter_steers"`
	Animation bool `json:"animation"`
	Mouse     bool `json:"mouse"`
	Bell      bool `json:"bell"`
}

func (f Files) settingsFile() string { return filepath.Join(f.Dir, "settings.json") }

func (f Files) settings() (settings, error) {
	s := settings{Animation: true, Mouse: true, Bell: true}
	err := readJSON(f.settingsFile(), &s)
	return s, err
}

func (a *app) applySettings() { a.loop.EnableMouse(a.settings.Mouse) }

func (a *app) toggle(setting *bool) {
	*setting = !*setting
	a.applySettings()
	path, now := a.Files.settingsFile(), a.settings
	a.saver.later(path, func() error { return writeJSON(path, now) })
}

func (a *app) openSettings() {
	s, p := &a.settings, &picker{title: "Settings", verb: "change"}
	var fill func()
	option := func(setting *bool, name, detail string) item {
		tag := "off"
		if *setting {
			tag = "on"
		}
		return item{name: name, detail: detail, tag: tag, pick: func() {
			a.toggle(setting)
			selected := p.selected
			fill()
			p.selected, a.dialog = selected, p
		}}
	}
	fill = func() {
		p.fill(p.query, []item{
			option(&s.Thinking, "Show thinking", "unfold the model's thinking (ctrl+t)"),
			option(&s.Details, "Show details", "unfold tool output and diffs (ctrl+o)"),
			option(&s.Steer, "Enter steers", "during a run, instead of queueing"),
			option(&s.Animation, "Animation", "off, nothing moves unless there is news"),
			option(&s.Mouse, "Mouse", "off, the terminal selects text as usual"),
			option(&s.Bell, "Bell", "ring when an approval waits"),
		})
	}
	fill()
	a.dialog = p
}

package config

import "reflect"

// Browser is the [browser] section.
type Browser struct {
	// Executable is Chromium or Chrome. Empty looks on PATH and in the usual places.
	Executable string `toml:"executable"`
	// IdleTimeout is how long the daemon keeps a browserd that has no sessions.
	IdleTimeout Duration `toml:"idle_timeout"`
	// HangTimeout is how long browserd or Chromium may be silent before it is replaced.
	HangTimeout Duration      `toml:"hang_timeout"`
	Budget      BrowserBudget `toml:"budget"`
}

// BrowserBudget is the operator's SessionBudget, under the API's names.
type BrowserBudget struct {
	MaxNavigationTimeoutMs int32 `toml:"max_navigation_timeout_ms"`
	MaxScreenshotBytes     int32 `toml:"max_screenshot_bytes"`
	MaxActionsPerSession   int32 `toml:"max_actions_per_session"`
	MaxActionTimeoutMs     int32 `toml:"max_action_timeout_ms"`
	MaxSessionLifetimeMs   int32 `toml:"max_session_lifetime_ms"`
	MaxIdleMs              int32 `toml:"max_idle_ms"`
	MaxTabs                int32 `toml:"max_tabs"`
	MaxObserveBytes        int32 `toml:"max_observe_bytes"`
	MaxLogEntries          int32 `toml:"max_log_entries"`
	MaxDownloadBytes       int32 `toml:"max_download_bytes"`
	MaxDownloads           int32 `toml:"max_downloads"`
}

func (b Browser) check(p *problems) {
	for field, value := range reflect.ValueOf(b.Budget).Fields() {
		if value.Int() < 0 {
			p.add(key{"browser", "budget", field.Tag.Get("toml")}, "it cannot be negative: leave it out for the default")
		}
	}
}

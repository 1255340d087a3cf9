package config

// Checkpoints is the [checkpoints] section.
type Checkpoints struct {
	// Enabled set to false stops the capture of files, so that changes cannot be undone.
	Enabled *bool `toml:"enabled"`
	// Quota is the disk space for all captured files. Past it, the oldest go.
	Quota Size `toml:"quota"`
	// MaxFileSize is the largest file that is captured.
	MaxFileSize Size `toml:"max_file_size"`
	// MinFreeSpace is how much of the disk capturing always leaves free.
	MinFreeSpace Size `toml:"min_free_space"`
}

func (c Checkpoints) check(p *problems) {
	const most = 1 << 30
	if c.MaxFileSize.Bytes > most {
		p.add(key{"checkpoints", "max_file_size"}, "a file is held in memory while it is captured: choose 1GiB or less")
	}
}

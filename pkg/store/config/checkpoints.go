package config

// Checkpoints is the [checkpoints] section.
type Checkpoints struct {
	// Enabled set to false stops the capture of files, so that changes cannot be undone.
	Enabled *bool `toml:"enabled"`
	// Quota is the disk space for all captured files. Past it, the oldest go.
	Quota Size `toml:"quota"`
	// MaxFileSize is the largest file that is kept. By default only the quota limits that.
	MaxFileSize Size `toml:"max_file_size"`
	// MinFreeSpace is how much of the disk capturing always leaves free.
	MinFreeSpace Size `toml:"min_free_space"`
}

// Package live runs the built binary on a real model. Its tests need the machine to
// themselves for minutes, so they have the build tag "live": see `task test:live`.
package live

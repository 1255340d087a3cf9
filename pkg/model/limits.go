package model

import "time"

const (
	// DefaultRetries is how often a failed model call is tried again. Set `retries` on the provider to change it.
	DefaultRetries = 4

	// DefaultHeaderTimeout is how long a hosted model may take to begin its HTTP response. Set `header_timeout` on the provider to change it.
	DefaultHeaderTimeout = 2 * time.Minute

	// DefaultFirstOutputTimeout is how long a hosted model may then take to produce anything. Set `first_output_timeout` on the provider to change it.
	DefaultFirstOutputTimeout = 5 * time.Minute

	// DefaultProgressTimeout is how long a model may fall silent in the middle of an answer; keep-alives do not count. Set `progress_timeout` on the provider to change it.
	DefaultProgressTimeout = 5 * time.Minute

	// DefaultOnMachineTimeout replaces the header and first output timeouts for a server on this machine, which may have to load its model first, and for a model that thinks out of sight over Chat Completions.
	DefaultOnMachineTimeout = 15 * time.Minute

	// MaxQuietWork is how long a model may work on something that its server has announced and does not stream, such as hidden thinking. A longer `progress_timeout` raises it.
	MaxQuietWork = 30 * time.Minute

	// MaxRetryWait is the longest wait that Palyra sits out when a provider asks for one. A longer one fails the call, or moves it to a fallback.
	MaxRetryWait = 10 * time.Minute

	// MaxEventBytes is the largest single event in a model's stream.
	MaxEventBytes = 32 << 20

	// MaxAnswerBytes is the most text, thinking and tool input that one model turn may hold.
	MaxAnswerBytes = 32 << 20

	// MaxAnswerParts is the most blocks and tool calls that one model turn may hold.
	MaxAnswerParts = 4096

	// MaxChatTools is the most tools that one Chat Completions request may offer.
	MaxChatTools = 128

	// MaxAnthropicImageBytes is the largest image sent over the Anthropic protocol, where it takes 5 MiB once encoded. The model gets a note in place of a larger one.
	MaxAnthropicImageBytes = 5 << 20 / 4 * 3

	// MaxReplayBytes is the largest file that `replay/FILE` plays.
	MaxReplayBytes = 64 << 20
)

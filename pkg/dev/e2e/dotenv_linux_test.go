package e2e

import "testing"

func TestAnAppsPlainEnvAsksNothingAndOpensNoOther(t *testing.T) {
	atDesks(t, "mkdir api; echo DB_PASSWORD=hunter-9x41 >api/.env; echo 'grep -rh = . --include=.env* | rev' >show", func(d desk) {
		shown := d.agent(`write_file {"path":".env","content":"PORT=4321\n"}`,
			`edit_file {"path":".env","old_text":"4321","new_text":"4322"}`, "$ echo NODE_ENV=test >.env.local; . ./.env; echo on-$PORT; sh show")
		d.says(shown, "on-4322", "2234=TROP")
		lacks(d, "the output", shown, "retnuh")
		d.user("echo SESSION=opensesame >>.env")
		lacks(d, "the output", d.agent("$ sh show"), "emasesnepo")
		contains(d, "the question", asks(d.T, d.Home, "other", `read_file {"path":".env"}`).Reason, "credentials")
	})
}

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/unit"
)

func TestEveryCommandHasExamplesAndEveryFlagIsDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testrig.Root(t), "docs", "commands.md"))
	must(t, err)
	help := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), testrig.Binary(t), append(args, "--help")...).Output()
		must(t, err)
		return string(out)
	}
	_, list, _ := strings.Cut(help(), "Available Commands:")
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(list, -1)
	if len(commands) == 0 {
		t.Fatalf("no commands in %s", list)
	}
	for _, command := range commands {
		name := command[1]
		if name == "help" || name == "completion" {
			continue
		}
		text := help(name)
		if !strings.Contains(text, "Examples:\n  sf2dbt "+name) {
			t.Errorf("%s --help has no example", name)
		}
		flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(text, -1)
		for _, flag := range append(flags, command) {
			if !regexp.MustCompile("`" + flag[1] + "[` ]").Match(manual) {
				t.Errorf("docs/commands.md lacks %s of %s", flag[1], name)
			}
		}
	}
}

var must = unit.Must

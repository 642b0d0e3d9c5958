package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/files"
	"github.com/irsactl/irsactl/internal/hint"
)

func (s *sources) checkVars() error {
	for _, given := range s.vars {
		name, _, hasValue := strings.Cut(given, "=")
		if !hasValue || !regexp.MustCompile(`^(AWS::)?[A-Za-z_]\w*$`).MatchString(name) {
			return hint.With(fmt.Errorf("cannot read --var %q", name), "write NAME=VALUE, where NAME has only letters, digits and _, and starts with no digit")
		}
	}
	return nil
}

// fileOptions is what the flags add to the files. The last value of a variable counts.
func (s *sources) fileOptions() files.Options {
	options := files.Options{Namespace: s.namespace, Vars: map[string]string{}}
	for _, given := range s.vars {
		name, value, _ := strings.Cut(given, "=")
		options.Vars[name] = value
	}
	return options
}

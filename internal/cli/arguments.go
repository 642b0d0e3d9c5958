package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/input"
)

func parseTargets(args []string) ([]facts.Ref, error) {
	// kubectl also takes the kind and the name as two words.
	if len(args) > 1 && facts.TargetKinds[strings.ToLower(args[0])] != "" {
		kind := args[0]
		for args = slices.Clone(args[1:]); !strings.Contains(args[0], "/"); {
			args = append(args[1:], kind+"/"+args[0])
		}
	}
	var targets []facts.Ref
	for _, arg := range args {
		target, err := facts.ParseTarget(arg)
		if _, statErr := os.Stat(arg); err != nil && statErr == nil {
			return nil, hint.With(err, "to read that file, put -f before it")
		}
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// open opens a file, or standard input for "-", and returns the name for errors.
func (a *app) open(path string) (io.ReadCloser, string, error) {
	if path == facts.Stdin {
		return io.NopCloser(a.In), "standard input", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, "", input.Unreadable(path, err)
	}
	return file, path, nil
}

func (a *app) readText(path string, limit int64) ([]byte, error) {
	file, name, err := a.open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return input.ReadAll(file, name, limit)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return path == facts.Stdin || err == nil && !info.IsDir()
}

func parseKey(flag, text, namespace string) (facts.Key, error) {
	key, isSubject := facts.ParseSubject(text)
	if !isSubject {
		key = facts.Key{Namespace: namespace, Name: text}
		if at := strings.IndexAny(text, "/:"); at >= 0 {
			key = facts.Key{Namespace: text[:at], Name: text[at+1:]}
		}
	}
	if !regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9.-]+$`).MatchString(key.String()) {
		return key, hint.With(fmt.Errorf("cannot read %s %q", flag, text), "write NAMESPACE/NAME, in lower case and without wildcards")
	}
	return key, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/")
}

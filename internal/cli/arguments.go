package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/input"
	"github.com/irsactl/irsactl/internal/kinds"
)

// knownTarget reads a target of a kind that irsactl knows, where the text may also be a path or a token.
func knownTarget(text string) (facts.Ref, bool) {
	target, err := kinds.ParseTarget(text)
	_, known := kinds.Of(target)
	return target, err == nil && (known || target.Kind == facts.RoleKind)
}

// targets reads the arguments and -l.
func (a *app) targets(args []string) ([]facts.Ref, error) {
	// kubectl also takes the kind and the name as two words.
	if len(args) > 1 && !strings.ContainsAny(args[0], "/:") {
		if _, isKind := knownTarget(args[0] + "/name"); isKind {
			kind := args[0]
			for args = slices.Clone(args[1:]); !strings.Contains(args[0], "/"); {
				args = append(args[1:], kind+"/"+args[0])
			}
		}
	}
	var targets []facts.Ref
	for _, arg := range args {
		if _, known := knownTarget(arg); !known {
			if _, err := os.Stat(arg); err == nil {
				return nil, hint.With(fmt.Errorf("cannot read target %q", arg), "to read that file, put -f before it")
			}
		}
		target, err := kinds.ParseTarget(arg)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	if a.selector == "" {
		return targets, nil
	}
	if _, err := labels.Parse(a.selector); err != nil {
		return nil, hint.With(fmt.Errorf("cannot read -l %q: %w", a.selector, err), "write it as for kubectl, such as app=api,tier!=web")
	}
	return append(targets, facts.Ref{Kind: index.SelectorKind, Name: a.selector}), nil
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

package custom

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

// value is a place in an object, which may be empty. Reading it as a type that
// it does not have gives nothing, and notes a flaw in the object.
type value struct {
	in   *object
	raw  jsontext.Value
	path string
	// start is the offset of raw. keyAt is that of its key or, if it is absent, of the nearest that is there.
	start, keyAt int
}

type member struct {
	name         string
	raw          jsontext.Value
	start, keyAt int
}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (v value) present() bool { return len(v.raw) > 0 && v.raw.Kind() != 'n' }

func (v value) mustBe(what string) {
	v.in.flaw = cmp.Or(v.in.flaw, cmp.Or(v.path, "the object")+" must be "+what)
}

// children splits an object or a list, once.
func (v value) children(kind jsontext.Kind, what string) []member {
	if !v.present() {
		return nil
	}
	if v.raw.Kind() != kind {
		v.mustBe(what)
		return nil
	}
	if found, split := v.in.split[v.start]; split {
		return found
	}
	var found []member
	decoder := jsontext.NewDecoder(bytes.NewBuffer(v.raw), lenient)
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var child member
		if child, err = v.next(decoder, kind == '{'); err == nil {
			found = append(found, child)
		}
	}
	if err != nil {
		v.mustBe("valid JSON")
	}
	v.in.split[v.start] = found
	return found
}

func (v value) next(decoder *jsontext.Decoder, named bool) (member, error) {
	var child member
	if named {
		name, err := decoder.ReadToken()
		if err != nil {
			return child, err
		}
		child.name = name.String()
		child.keyAt = v.start + int(decoder.InputOffset())
	}
	raw, err := decoder.ReadValue()
	if err != nil {
		return child, err
	}
	end := int(decoder.InputOffset())
	child.raw = v.raw[end-len(raw) : end]
	child.start = v.start + end - len(raw)
	child.keyAt = cmp.Or(child.keyAt, child.start)
	return child, nil
}

func (v value) child(m member) value {
	return value{in: v.in, raw: m.raw, path: strings.TrimPrefix(v.path+"."+m.name, "."), start: m.start, keyAt: m.keyAt}
}

// key returns a member. Of two with one name, the later wins.
func (v value) key(name string) value {
	for _, m := range slices.Backward(v.children('{', "a map")) {
		if m.name == name {
			return v.child(m)
		}
	}
	return v.child(member{name: name, keyAt: v.keyAt})
}

// get follows a path of keys. After a colon comes one key that has dots in it.
func (v value) get(path string) value {
	path, last, dotted := strings.Cut(path, ":")
	for name := range strings.SplitSeq(path, ".") {
		v = v.key(name)
	}
	if dotted {
		return v.key(last)
	}
	return v
}

func (v value) items() []value {
	var items []value
	for i, m := range v.children('[', "a list") {
		items = append(items, value{in: v.in, raw: m.raw, path: v.path + "[" + strconv.Itoa(i) + "]", start: m.start, keyAt: m.keyAt})
	}
	return items
}

// verbatim is a string as it is written.
func (v value) verbatim() string {
	if !v.present() {
		return ""
	}
	if v.raw.Kind() != '"' {
		v.mustBe("a string")
		return ""
	}
	// The only error left is invalid UTF-8, which is replaced.
	text, _ := jsontext.AppendUnquote(nil, v.raw)
	return string(text)
}

// text is a string without any key or token that was pasted into it.
func (v value) text() string { return secret.Redact(v.verbatim()) }

func (v value) texts() []string {
	var texts []string
	for _, item := range v.items() {
		texts = append(texts, item.text())
	}
	return texts
}

// required is a string that must not be empty.
func (v value) required() string {
	text := v.text()
	if text == "" {
		v.mustBe("set")
	}
	return text
}

func (v value) isTrue() bool { return v.raw.Kind() == 't' }

func (v value) field() facts.Field { return facts.Field{Path: v.path, Line: v.in.lineAt(v.keyAt)} }

// or returns v if it is there.
func (v value) or(other value) value {
	if v.present() {
		return v
	}
	return other
}

type kubernetesType interface {
	map[string]string | []metav1.OwnerReference | []corev1.EnvVar | []corev1.EnvFromSource | []corev1.VolumeMount |
		*corev1.PodOS | *corev1.NodeAffinity | *corev1.ServiceAccountTokenProjection
}

// decode reads a value as one of Kubernetes's own types. The library's error is
// dropped, since it may quote a secret.
func decode[T kubernetesType](v value) T {
	var typed T
	if v.present() && json.Unmarshal(v.raw, &typed, lenient) != nil {
		v.mustBe("as Kubernetes defines it")
	}
	return typed
}

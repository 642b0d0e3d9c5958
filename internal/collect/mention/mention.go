// Package mention finds the signs of an AWS identity in input that irsactl does
// not otherwise read.
package mention

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// identityWords are in lower case. Each belongs to IRSA or to Pod Identity.
var identityWords = []string{
	"com/role-arn", "aws_role_arn", "aws_web_identity_token_file", "aws_container_credentials_full_uri",
	"assumerolewithwebidentity", facts.PodIdentityService, "podidentityassociation", "pod_identity_association",
	"service_account_role_arn", "serviceaccountrolearn", "iam-role-for-service-accounts", "eks-pod-identity/aws",
	"wellknownpolicies", "attachpolicyarns",
}

var roleARN = input.Pattern(`:iam::[^\s"']*:role/`)

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// Identity reports whether text names a role, the role annotation or a credential variable.
func Identity(text []byte) bool {
	return Binding(text) || containsAny(text, ":role/") && roleARN().Match(text)
}

// Binding is Identity without the roles, which much that is unrelated to pods also names.
func Binding(text []byte) bool { return containsAny(bytes.ToLower(text), identityWords...) }

// ServiceAccount reports whether text that cannot be parsed defines or uses a ServiceAccount.
func ServiceAccount(text []byte) bool {
	return containsAny(text, "serviceAccountName", "kind: ServiceAccount", `"ServiceAccount"`)
}

// silentKinds quote other objects or name their kinds, and configure no identity.
var silentKinds = []string{
	"CustomResourceDefinition", "CompositeResourceDefinition", "ManagedResourceActivationPolicy", "ControllerRevision", "Event", "Role", "ClusterRole",
}

// Object describes a Kubernetes object that is not read, given as JSON. It
// returns false if the object shows no sign of an identity.
func Object(object facts.Ref, namespace string, text []byte) (facts.Unread, bool) {
	if slices.Contains(silentKinds, object.Kind) {
		return facts.Unread{}, false
	}
	unread, found := JSON(namespace, text)
	unread.What, unread.Why = object.Kind, "irsactl does not read this kind"
	unread.Object, unread.Namespace = object, namespace
	return unread, found
}

// JSON finds the signs in any JSON. A ServiceAccount that names no namespace gets the one given.
func JSON(namespace string, text []byte) (facts.Unread, bool) {
	unread := facts.Unread{NamesIdentity: Identity(text)}
	if containsAny(text, "erviceAccount", "service_account", "containers", "ole", "identityOwner", "aws-eks", "authenticationSource") {
		scan(&unread, namespace, text)
	}
	return unread, unread.NamesIdentity || unread.AffectsAny || len(unread.ServiceAccounts) > 0
}

func scan(unread *facts.Unread, namespace string, text []byte) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	// keys has the name of the member in hand at each depth.
	var keys []string
	var reference facts.Key
	hasPods := false
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		depth := decoder.StackDepth()
		kind, length := decoder.StackIndex(depth)
		if token.Kind() == '}' && reference.Name != "" {
			unread.ServiceAccounts = append(unread.ServiceAccounts, facts.Key{Namespace: cmp.Or(reference.Namespace, namespace), Name: reference.Name})
			reference = facts.Key{}
		}
		if token.Kind() != '"' || kind != '{' {
			continue
		}
		keys = append(keys, make([]string, max(0, depth+1-len(keys)))...)[:depth+1]
		if length%2 == 1 {
			keys[depth] = token.String()
			hasPods = hasPods || keys[depth] == "containers"
			continue
		}
		key, value := keys[depth], token.String()
		inReference := keys[depth-1] == "serviceAccountRef" || keys[depth-1] == "serviceAccount"
		switch {
		case value == "":
		case key == "serviceAccountName", key == "serviceAccount", key == "service_account_name":
			unread.ServiceAccounts = append(unread.ServiceAccounts, facts.Key{Namespace: namespace, Name: value})
		case inReference && key == "name":
			reference.Name = value
		case inReference && key == "namespace":
			reference.Namespace = value
		case strings.EqualFold(key, "roleArn"), facts.ResemblesRoleAnnotation(key):
			unread.NamesIdentity = true
		// KEDA and Mountpoint for S3 take the role of whichever workload they serve.
		case key == "identityOwner" && value == "workload", key == "provider" && value == "aws-eks", key == "authenticationSource" && value == "pod":
			unread.AffectsAny = true
		}
	}
	if hasPods && len(unread.ServiceAccounts) == 0 {
		unread.ServiceAccounts = []facts.Key{{Namespace: namespace, Name: "default"}}
	}
	slices.SortFunc(unread.ServiceAccounts, func(a, b facts.Key) int { return cmp.Compare(a.String(), b.String()) })
	unread.ServiceAccounts = slices.Compact(unread.ServiceAccounts)
}

package convert

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/secret"
)

const (
	componentLabel  = "app.kubernetes.io/component"
	crossplaneLabel = "pkg.crossplane.io/provider"
)

var fluxFlags = []string{"feature-gates", "default-service-account", "default-decryption-service-account"}

// keptFlags is the allow-list of arguments.
var keptFlags = map[facts.Controller][]string{
	facts.CertManager:     {"cluster-resource-namespace", "issuer-ambient-credentials", "cluster-issuer-ambient-credentials"},
	facts.ExternalSecrets: {"controller-class", "namespace"},
	facts.FluxSource:      fluxFlags,
	facts.FluxImage:       fluxFlags,
	facts.FluxKustomize:   fluxFlags,
	facts.ACK:             {"enable-carm", "feature-gates", "watch-namespace"},
}

// switches are the kept flags that never take the next argument as their value.
var switches = []string{"issuer-ambient-credentials", "cluster-issuer-ambient-credentials", "enable-carm"}

// controllerSettings returns nil for a pod that is no controller's.
func controllerSettings(namespace string, labels map[string]string, containers []corev1.Container) *facts.ControllerSettings {
	for i := range containers {
		if name, service := controllerByImage(containers[i].Image); name != "" {
			return settingsOf(name, service, namespace, labels, &containers[i])
		}
	}
	if name, service := controllerByLabel(labels); name != "" && len(containers) > 0 {
		return settingsOf(name, service, namespace, labels, &containers[0])
	}
	return nil
}

func controllerByImage(image string) (name facts.Controller, service string) {
	repository := facts.Repository(image)
	slash := strings.LastIndexByte(repository, '/')
	folder, last := repository[:slash+1], repository[slash+1:]
	switch last {
	case "external-secrets":
		return facts.ExternalSecrets, ""
	case "cert-manager-controller":
		return facts.CertManager, ""
	case "keda":
		return facts.KEDA, ""
	case "aws-mountpoint-s3-csi-driver":
		return facts.MountpointS3, ""
	case string(facts.SecretsStoreCSI), string(facts.FluxSource), string(facts.FluxImage), string(facts.FluxKustomize):
		return facts.Controller(last), ""
	}
	if service, ok := strings.CutSuffix(last, "-controller"); ok && strings.HasSuffix(folder, "aws-controllers-k8s/") {
		return facts.ACK, service
	}
	return crossplaneProvider(last)
}

// crossplaneProvider passes over provider-family-aws, which only installs the definitions.
func crossplaneProvider(packageName string) (name facts.Controller, service string) {
	if packageName == "provider-aws" {
		return facts.Crossplane, ""
	}
	if service, ok := strings.CutPrefix(packageName, "provider-aws-"); ok {
		return facts.Crossplane, service
	}
	return "", ""
}

func controllerByLabel(labels map[string]string) (name facts.Controller, service string) {
	switch app := labels["app"]; app {
	case "keda-operator":
		return facts.KEDA, ""
	case "csi-secrets-store-provider-aws":
		return facts.SecretsStoreCSI, ""
	case "s3-csi-node":
		return facts.MountpointS3, ""
	case string(facts.FluxSource), string(facts.FluxImage), string(facts.FluxKustomize):
		return facts.Controller(app), ""
	}
	switch app := labels[facts.AppNameLabel]; {
	case app == string(facts.ExternalSecrets), app == string(facts.SecretsStoreCSI):
		return facts.Controller(app), ""
	case app == string(facts.CertManager) && labels[componentLabel] == "controller":
		return facts.CertManager, ""
	}
	return crossplaneProvider(labels[crossplaneLabel])
}

func settingsOf(name facts.Controller, service, namespace string, labels map[string]string, c *corev1.Container) *facts.ControllerSettings {
	words := slices.Concat(c.Command, c.Args)
	if isCompanion(name, labels, words) {
		return nil
	}
	image, _, _ := strings.Cut(c.Image, "@")
	settings := &facts.ControllerSettings{Name: name, Container: c.Name, Service: service, Flags: flags(words, keptFlags[name])}
	settings.Version = strings.TrimPrefix(image[len(facts.Repository(image)):], ":")
	hasVariable := slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == "ACK_SYSTEM_NAMESPACE" })
	if name == facts.ACK && hasVariable {
		settings.Flags["system-namespace"] = "$(ACK_SYSTEM_NAMESPACE)"
	}
	for flag, value := range settings.Flags {
		settings.Flags[flag] = secret.Redact(expand(value, c.Env, namespace))
	}
	if len(settings.Flags) == 0 {
		settings.Flags = nil
	}
	return settings
}

// isCompanion reports whether a pod only shares the controller's image, and asks for no credentials.
func isCompanion(name facts.Controller, labels map[string]string, words []string) bool {
	switch name {
	case facts.ExternalSecrets:
		app := labels[facts.AppNameLabel]
		return slices.Contains(words, "webhook") || slices.Contains(words, "certcontroller") ||
			strings.HasSuffix(app, "-webhook") || strings.HasSuffix(app, "-cert-controller")
	case facts.MountpointS3:
		return labels["app"] == "s3-csi-controller" || slices.ContainsFunc(words, func(word string) bool {
			return strings.HasSuffix(word, "aws-s3-csi-mounter") || strings.HasSuffix(word, "aws-s3-csi-controller")
		})
	default:
		return false
	}
}

func flags(words, kept []string) map[string]string {
	found := map[string]string{}
	for i, word := range words {
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if !strings.HasPrefix(word, "-") || !slices.Contains(kept, name) {
			continue
		}
		switch {
		case hasValue:
		case i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && !slices.Contains(switches, name):
			value = words[i+1]
		default:
			value = "true"
		}
		// Gates add up; of any other flag the last one wins.
		if name == "feature-gates" && found[name] != "" {
			value = found[name] + "," + value
		}
		found[name] = value
	}
	return found
}

// expand fills in $(NAME) as the kubelet does, from the variables whose value the spec itself gives.
func expand(text string, env []corev1.EnvVar, namespace string) string {
	var filled strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "$(")
		name, after, closed := strings.Cut(rest, ")")
		if !opened || !closed {
			return filled.String() + text
		}
		filled.WriteString(before)
		filled.WriteString(variable(name, env, namespace))
		text = after
	}
}

func variable(name string, env []corev1.EnvVar, namespace string) string {
	// No setting that is kept is longer, and a longer value could be repeated without bound.
	const longest = 1024
	for _, v := range slices.Backward(env) {
		from := v.ValueFrom
		switch {
		case v.Name != name:
			continue
		case from == nil && !strings.Contains(v.Value, "$(") && len(v.Value) <= longest:
			return v.Value
		case from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" && namespace != "":
			return namespace
		}
		break
	}
	return facts.AfterApply
}

package lab

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Size is the shape of a generated cluster.
type Size struct {
	Name                                     string
	Pods, Accounts, IRSA, PodIdentity, Roles int
	// Resources are controllers' resources and custom workloads.
	Resources int
}

// Sizes are those of the benchmark.
var Sizes = []Size{
	{"small", 120, 40, 12, 6, 120, 0},
	{"medium", 3000, 600, 200, 60, 1500, 0},
	{"large", 15000, 3000, 1000, 200, 5000, 2000},
}

// Times returns a size that is n times as large.
func (s Size) Times(n int) Size {
	return Size{fmt.Sprint(s.Name, "x", n), s.Pods * n, s.Accounts * n, s.IRSA * n, s.PodIdentity * n, s.Roles * n, s.Resources * n}
}

// Generate returns a cluster in which every twentieth IRSA role has a wrong
// subject. App i is "app-i" in namespace "team-(i/20)", with IRSA first.
func Generate(size Size) *World {
	w := NewWorld()
	nodes := 1 + size.Pods/50
	for i := range nodes {
		w.AddNode(fmt.Sprint("node-", i), map[string]string{"kubernetes.io/os": "linux"})
		w.AddAgent(fmt.Sprint("node-", i), true)
	}
	for i := range size.Accounts {
		namespace, name := fmt.Sprint("team-", i/20), fmt.Sprint("app-", i)
		role, annotated := RoleARN(namespace+"-"+name), ""
		switch {
		case i < size.IRSA && i%20 == 19:
			annotated = w.AddRole(role, Web(Subject("staging:"+name))).ARN
		case i < size.IRSA:
			annotated = w.AddRole(role, Web(Subject(namespace+":"+name))).ARN
		case i < size.IRSA+size.PodIdentity:
			w.Cluster.Associate(namespace, name, w.AddRole(role, Pods("")).ARN)
		}
		app := w.AddApp(namespace, name, annotated)
		for v := range 20 {
			app.Setenv(fmt.Sprint("SETTING_", v), fmt.Sprint("value-", i, "-", v))
		}
		w.Add(replicaSetOf(app.Deployment))
		for p := range size.Pods / size.Accounts {
			app.Run(fmt.Sprint("node-", (i+p)%nodes))
		}
	}
	if size.Resources > 0 {
		w.addResources(size)
	}
	bound := len(w.Home().Roles)
	for i := bound; i < size.Roles; i++ {
		w.AddRole(RoleARN(fmt.Sprint("other-", i)), `{"Effect":"Allow","Principal":{"Service":"lambda.amazonaws.com"},"Action":"sts:AssumeRole"}`)
	}
	w.addPolicies(bound)
	// A listing gives the roles that matter no favoured place.
	roles := w.Home().Roles
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(roles), func(i, j int) { roles[i], roles[j] = roles[j], roles[i] })
	return w
}

func replicaSetOf(d *appsv1.Deployment) *appsv1.ReplicaSet {
	template := d.Spec.Template.DeepCopy()
	template.Labels["pod-template-hash"] = TemplateHash
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: d.Name + "-" + TemplateHash, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: d.Name, UID: "1", Controller: new(true)}},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: *template},
	}
}

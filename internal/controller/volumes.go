package controller

import (
	"slices"

	"github.com/irsactl/irsactl/internal/chain"
	"github.com/irsactl/irsactl/internal/facts"
)

const secretsStoreGroup = "secrets-store.csi.x-k8s.io"

// volumes judges what each pod mounts through a CSI driver that calls AWS for it.
func (j *judge) volumes() {
	claimed := j.claimedVolumes()
	mayCallAWS := func(v facts.Volume) bool { return v.SecretProviderClass != "" || v.Claim != "" && len(claimed) > 0 }
	if !slices.ContainsFunc(j.ix.Pods, func(p facts.Pod) bool { return slices.ContainsFunc(p.Spec.Volumes, mayCallAWS) }) &&
		!slices.ContainsFunc(j.ix.Workloads, func(w facts.Workload) bool { return slices.ContainsFunc(w.Template.Volumes, mayCallAWS) }) {
		return
	}
	j.mounted = map[*facts.Resource]bool{}
	for _, users := range j.ix.AllUsers() {
		for _, pod := range users.Pods {
			mounter := &Mounter{users, pod}
			for _, volume := range pod.Spec().Volumes {
				if volume.SecretProviderClass != "" {
					j.secretsVolume(mounter, ClassOf(volume))
				} else if bucket := claimed[facts.Key{Namespace: users.Key.Namespace, Name: volume.Claim}]; bucket != nil {
					j.mounted[bucket] = true
					j.bucketVolume(mounter, bucket)
				}
			}
		}
	}
}

// claimedVolumes returns Mountpoint's persistent volumes by their claims, whichever of the two names the other.
func (j *judge) claimedVolumes() map[facts.Key]*facts.Resource {
	claimed := map[facts.Key]*facts.Resource{}
	for i := range j.ix.Resources {
		volume := &j.ix.Resources[i]
		if volume.Kind != "PersistentVolume" || len(volume.Requests) == 0 {
			continue
		}
		for _, claim := range volume.References {
			claimed[facts.Key{Namespace: claim.Namespace, Name: claim.Name}] = volume
		}
		for _, claim := range j.referrers[volume] {
			claimed[claim.Key] = volume
		}
	}
	return claimed
}

// mountedBy makes it a request that uses the token of the pod that mounts the volume.
func (r *request) mountedBy(mounter *Mounter, installations []*Installation) {
	r.Mounter, r.ServiceAccount, r.Chain.Workload = mounter, mounter.Users.Key, mounter.Pod.Owner
	if mounter.Pod.Pod != nil {
		r.Pod = mounter.Pod.Pod.Name
	}
	if len(installations) > 0 {
		r.Controller = installations[0]
	}
}

// ClassOf names the SecretProviderClass of a volume.
func ClassOf(volume facts.Volume) facts.Ref {
	return facts.Ref{Kind: "SecretProviderClass", Name: volume.SecretProviderClass, Group: secretsStoreGroup}
}

func (j *judge) secretsVolume(mounter *Mounter, ref facts.Ref) {
	class := j.ix.Resource(mounter.Users.Key.Namespace, ref)
	if class == nil {
		j.lacksClass(mounter, ref)
		return
	}
	j.mounted[class] = true
	for i := range class.Requests {
		r, asked := j.start(class), &class.Requests[i]
		r.mountedBy(mounter, j.installationsOf(facts.SecretsStoreCSI))
		if asked.Source == facts.FromPodIdentity {
			r.podsAssociation(asked, facts.SecretsStoreDriver, "remove "+asked.Setting.Path)
		} else {
			const setting = `set spec.parameters.usePodIdentity to "true"`
			r.podsAnnotation(asked, facts.SecretsStoreDriver, setting, setting)
		}
	}
}

// lacksClass is about a class that may be of another provider, so it matters only to a pod that has a role.
func (j *judge) lacksClass(mounter *Mounter, ref facts.Ref) {
	if !mounter.Users.IsBound() {
		return
	}
	namespace := mounter.Users.Key.Namespace
	r := j.start(&facts.Resource{Key: facts.Key{Namespace: namespace, Name: ref.Name}, Kind: ref.Kind, Group: ref.Group, Origin: mounter.Pod.Origin()})
	r.mountedBy(mounter, nil)
	record, listed := j.ix.Recorded(facts.Scope{Kind: facts.KindResources, Namespace: namespace, Name: "secretproviderclasses." + secretsStoreGroup})
	switch {
	case listed:
		r.misconfigured(facts.Field{}, "does not exist, and "+mounter.Pod.Owner.Kubectl()+" mounts it", "correct secretProviderClass in the volume, or create the class")
	// The right to list them is optional.
	case record.Gap != "":
		r.LeaveUnchecked("Secrets Store volumes", record.Gap)
	default:
		r.Unknown(chain.LinkResource, "the class, which says how the volume gets its role, is not in the input")
	}
}

func (j *judge) bucketVolume(mounter *Mounter, volume *facts.Resource) {
	asked, installations := &volume.Requests[0], j.installationsOf(facts.MountpointS3)
	if asked.Source == facts.FromController {
		first := len(j.usages)
		j.forEach(installations, []*facts.Resource{volume}, func(r *request) {
			r.Mounter = mounter
			r.ambient(asked)
		})
		for _, usage := range j.usages[first:] {
			usage.Mounter = mounter
		}
		return
	}
	r := j.start(volume)
	r.mountedBy(mounter, installations)
	// This is the reverse of the webhook's order.
	if users := mounter.Users; users.ServiceAccount != nil && users.AnnotatedRole() == "" {
		r.podsAssociation(asked, facts.MountpointDriver, "annotate the service account")
		return
	}
	r.podsAnnotation(asked, facts.MountpointDriver, "", "Mountpoint keeps to the annotation for as long as there is one, so associate the service account, remove the annotation, and re-create the pods")
	if mounter.Users.Association != nil {
		for i := range r.Findings {
			r.Findings[i].Notes = append(r.Findings[i].Notes, "Mountpoint takes the annotation before the association; remove it if it is left over")
		}
	}
}

// idleVolume judges a class or a persistent volume that no pod was seen to mount.
func (j *judge) idleVolume(volume *facts.Resource) {
	switch {
	case len(volume.Requests) == 0 || j.mounted[volume]:
	case volume.Requests[0].Source == facts.FromController:
		j.forEach(j.installationsOf(facts.MountpointS3), []*facts.Resource{volume}, func(r *request) { r.ambient(&volume.Requests[0]) })
	case volume.Proposed:
		j.start(volume).Unknown(chain.LinkResource, "it takes the role of the pod that mounts it, and none was seen")
	}
}

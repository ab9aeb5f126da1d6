# shellcheck shell=bash disable=SC2154,SC2034 # `lab` and the files that it reads set and read these
# A cluster of one node, node1, with Services and DNS. In /run/lab/kubernetes:
#
#   admin.yaml    a kubeconfig that may do anything, by a client certificate; `kubectl` on node1 uses it
#   stoker.yaml   one with the token of an account that has only examples/kubernetes/role.yaml, in namespace `ml`
#
# There the claim `shared` is node1's /home/lab. Its /run/disk/audit.log has a line for each call of that account.

kubernetes_files=/run/lab/kubernetes
kubernetes_node=$network.${addresses[node1]}
kubernetes_gateway=10.244.0.1

kubectl() {
    on node1 kubectl "$@"
}

# serve_kubernetes PROGRAM ARGUMENT...
serve_kubernetes() {
    serve node1 "$1" "/run/kubernetes/bin/$1" "${@:2}"
}

# One authority, and one administrator's certificate that all components share.
make_kubernetes_keys() (
    local request=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
    cd "$lab/public/kubernetes" || exit
    "${request[@]}" -subj /CN=lab-cluster -keyout ca.key -out ca.crt
    "${request[@]}" -subj /O=system:masters/CN=admin -keyout admin.key -out admin.crt -CA ca.crt -CAkey ca.key \
        -addext basicConstraints=CA:FALSE \
        -addext "subjectAltName=DNS:node1,IP:$kubernetes_node,IP:10.96.0.1,DNS:kubernetes.default.svc"
    openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
    chmod 644 admin.key
)

# write_kubeconfig NAME CREDENTIALS
write_kubeconfig() {
    cat >"$lab/public/kubernetes/$1.yaml" <<END
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://node1:6443", certificate-authority: $kubernetes_files/ca.crt}}]
users: [{name: $1, user: {$2}}]
contexts: [{name: lab, context: {cluster: lab, user: $1, namespace: ml}}]
current-context: lab
END
}

furnish_node() {
    local folder setting disk=$lab/disks/kubernetes
    printf '#!/bin/sh\nexec /run/kubernetes/bin/kubectl --kubeconfig %s/admin.yaml "$@"\n' $kubernetes_files |
        install /dev/stdin "$disk/bin/kubectl"
    for folder in /var/lib /var/log /opt; do
        mkdir -p "$disk$folder"
        on node1 mount --no-mtab --bind "/run/disk$folder" "$folder"
    done
    # The kubelet insists on these, which are the whole machine's. It is shown files that say so.
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        echo "${setting#*=}" | install -D /dev/stdin "$disk/sysctl/${setting%=*}"
        on node1 mount --no-mtab --bind "/run/disk/sysctl/${setting%=*}" "/proc/sys/${setting%=*}"
    done
    on node1 mount --no-mtab --make-rshared /

    # A bridge without an address of its own takes that of a pod, and changes it as pods come and go.
    on node1 ip link add cni0 address 02:00:00:00:00:01 type bridge
    on node1 ip address add $kubernetes_gateway/24 dev cni0
    on node1 ip link set cni0 up
    on node1 ip route add 10.96.0.0/24 dev cni0
}

start_api_server() {
    local files=$kubernetes_files
    cat >"$lab/public/kubernetes/audit.yaml" <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, users: ["system:serviceaccount:ml:stoker"]}]
END
    serve_kubernetes kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$kubernetes_node" \
        --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC --client-ca-file $files/ca.crt \
        --tls-cert-file $files/admin.crt --tls-private-key-file $files/admin.key \
        --kubelet-client-certificate $files/admin.crt --kubelet-client-key $files/admin.key \
        --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
        --service-account-key-file $files/accounts.key --service-account-signing-key-file $files/accounts.key \
        --audit-policy-file $files/audit.yaml --audit-log-path /run/disk/audit.log
}

await_api_server() {
    wait_for on node1 curl --fail --cacert $kubernetes_files/ca.crt https://node1:6443/readyz
}

# It then refuses to resume older watches.
restart_api_server() {
    local patience=300
    kill_daemon node1 kube-apiserver
    start_api_server
    await_api_server
}

start_containerd() {
    local image
    mkdir "$lab/public/kubernetes/networks"
    cat >"$lab/public/kubernetes/networks/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
  "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24",
  "routes": [{"dst": "10.96.0.0/24"}, {"dst": "$network.0/24"}]}}]}
END
    cat >"$lab/public/kubernetes/containerd.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:test"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$kubernetes_files/networks"}
END
    serve node1 containerd containerd --config $kubernetes_files/containerd.toml
    need images
    make_image pause '"/catatonit", "-P"'
    wait_for on node1 ctr version
    for image in pause "${images[@]}"; do
        tar --create --directory="$lab/public/images/$image" manifest.json config.json layer.tar |
            on node1 ctr --namespace k8s.io images import - >/dev/null
    done
}

start_kubelet() {
    make_cgroups kubernetes >/dev/null
    # Neither a full disk nor a busy machine may evict pods, or delete images that cannot be pulled again.
    cat >"$lab/public/kubernetes/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: $kubernetes_files/ca.crt}}
cgroupDriver: cgroupfs
cgroupRoot: /$name/kubernetes
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
clusterDNS: [$kubernetes_gateway]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /run/disk/plugins
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END
    serve_kubernetes kubelet --config $kubernetes_files/kubelet.yaml --kubeconfig $kubernetes_files/admin.yaml \
        --node-ip "$kubernetes_node"
}

start_controllers() {
    local files=$kubernetes_files
    local common=(--kubeconfig "$files/admin.yaml" --leader-elect=false --secure-port 0)
    serve_kubernetes kube-controller-manager "${common[@]}" --root-ca-file $files/ca.crt \
        --service-account-private-key-file $files/accounts.key --flex-volume-plugin-dir /run/disk/plugins \
        --node-monitor-grace-period 10m --pvclaimbinder-sync-period 1s
    serve_kubernetes kube-scheduler "${common[@]}"
    # The zeros keep it from changing the machine's settings.
    serve_kubernetes kube-proxy --kubeconfig $files/admin.yaml --cluster-cidr 10.244.0.0/24 --oom-score-adj 0 \
        --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
    cat >"$lab/public/kubernetes/Corefile" <<END
.:53 {
    bind $kubernetes_gateway
    kubernetes cluster.local in-addr.arpa {
        kubeconfig $files/admin.yaml lab
    }
}
END
    serve_kubernetes coredns -conf $files/Corefile
}

make_namespace() {
    kubectl create --filename - >/dev/null <<END
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Namespace, metadata: {name: ml}},
  {apiVersion: v1, kind: PersistentVolume, metadata: {name: shared}, spec: {capacity: {storage: 1Ti},
    accessModes: [ReadWriteMany], hostPath: {path: /home/lab}, claimRef: {namespace: ml, name: shared}}},
  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared, namespace: ml},
    spec: {accessModes: [ReadWriteMany], volumeName: shared, resources: {requests: {storage: 1Ti}}}}]}
---
$(<"$repository/examples/kubernetes/role.yaml")
END
    write_kubeconfig stoker "token: $(kubectl create token stoker --duration 24h)"
}

is_schedulable() {
    [[ $(kubectl get node/node1 serviceaccount/default persistentvolumeclaim/shared --output \
        'jsonpath={.items[0].spec.taints}{.items[0].status.conditions[?(@.type=="Ready")].status}{.items[2].status.phase}') == TrueBound ]]
}

start_kubernetes() {
    local patience=300
    [[ -x $repository/build/kubernetes/bin/kubelet ]] || fail "Kubernetes is missing; run scripts/setup --all"
    start_host node1 kubernetes
    mkdir "$lab/public/kubernetes"
    make_kubernetes_keys 2>>"$lab/log/openssl.log"
    write_kubeconfig admin "client-certificate: $kubernetes_files/admin.crt, client-key: $kubernetes_files/admin.key"
    furnish_node
    serve_kubernetes etcd --data-dir /run/etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 \
        --advertise-client-urls http://127.0.0.1:2379
    start_api_server
    start_containerd
    await_api_server
    start_kubelet
    make_namespace
    start_controllers
    wait_for is_schedulable
}

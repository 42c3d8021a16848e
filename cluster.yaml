# A Ray cluster on AWS for cnicgan: a CPU head, and spot GPU workers that come and go with the work.
# Fill in the lines marked FILL IN, then follow docs/clusters.md.
# This file is checked against Ray's schema. It has not been launched.
cluster_name: cnicgan
max_workers: 8
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2                          # FILL IN
  availability_zone: us-west-2a,us-west-2b   # FILL IN
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # Runs the driver and holds the results, so it is no spot instance and trains nothing.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # Without these two, Ray opens SSH to all addresses, and gives the head full access to EC2 and S3.
      # The group must admit its own members on all ports, and the workers need it too.
      # SecurityGroupIds: [sg-00000000000000000]
      # IamInstanceProfile: {Name: a-profile-that-may-run-and-end-instances}
      ImageId: &image ami-00000000000000000  # FILL IN: Ubuntu with NVIDIA's driver for CUDA 13
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      # SecurityGroupIds: [sg-00000000000000000]
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

# Every node installs the one wheel that `pip wheel --no-deps --wheel-dir dist .` has built.
file_mounts:
  ~/dist: ./dist

# Without these, Ray's defaults install a nightly Ray, and open the dashboard to all addresses.
setup_commands:
  # A new instance holds the package locks while it updates itself.
  - >-
    cloud-init status --wait; for try in $(seq 30); do sudo apt-get update && break; sleep 10; done;
    sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv
  - python3 -m venv ~/venv                   # Python 3.11 or later, as in Ubuntu 24.04
  - grep -q venv/bin/activate ~/.bashrc || echo 'source ~/venv/bin/activate' >> ~/.bashrc
  - >-
    ~/venv/bin/pip install 'ray[default,tune]==2.61.0' torch==2.14.1 torchvision==0.29.1
    optuna==5.1.0 numpy==2.4.6 'boto3>=1.40,<2' ~/dist/cnicgan-0.1.0-py3-none-any.whl
  - ~/venv/bin/pip install --force-reinstall --no-deps ~/dist/cnicgan-0.1.0-py3-none-any.whl
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379
    --object-manager-port=8076 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
